#include "grammar/words.h"

/*!re2c
	re2c:define:YYCTYPE = "unsigned char";
	re2c:define:YYCURSOR = cursor;
	re2c:define:YYMARKER = marker;
	re2c:yyfill:enable = 0;

	end = "\x00";
*/

enum plain_word scan_plain_word(const char *text)
{
	const unsigned char *cursor = (const unsigned char *)text, *marker = cursor;
	/*!re2c
	("~" | "null" | "Null" | "NULL")? end { return PLAIN_NULL; }
	('true' | 'yes' | 'on') end           { return PLAIN_TRUE; }
	('false' | 'no' | 'off') end          { return PLAIN_FALSE; }
	("0" | [1-9][0-9]*) end               { return PLAIN_INTEGER; }
	[+-]? [0-9] [0-9a-fA-Fxo_.]* end      { return PLAIN_NUMBER; }
	*                                     { return PLAIN_TEXT; }
	*/
}

static bool starts_with_variable(const unsigned char *cursor)
{
	const unsigned char *marker = cursor;
	/*!re2c
	"$" [a-zA-Z_{(] | "%" [a-zA-Z_] [a-zA-Z0-9_()]* "%" { return true; }
	*                                                   { return false; }
	*/
}

/* Further in, "$" is common in real names ($id.tsx, A$B.class), so only the plain cases count. */
bool scan_has_variable(const char *path)
{
	const unsigned char *cursor = (const unsigned char *)path, *marker = cursor;
	if (starts_with_variable(cursor))
		return true;
	if (path[0] == '.' && path[1] == '/' && path[2] == '$')
		cursor += 3;
	for (;;) {
		/*!re2c
		shouted = [A-Z_] [A-Z0-9_]+;

		"${" [a-zA-Z_] [a-zA-Z0-9_]* "}"                  { return true; }
		[/\\] ("$" shouted | "%" shouted "%") [/\\\x00]   { return true; }
		end                                               { return false; }
		*                                                 { continue; }
		*/
	}
}

bool scan_looks_pasted(const char *text)
{
	const unsigned char *cursor = (const unsigned char *)text, *marker = cursor;
	/*!re2c
	curly_quote = "\xe2\x80" [\x98\x99\x9c-\x9e];
	invisible = "\xc2\xa0" | "\xe2\x80" [\x8b\x8e\x8f\xaa-\xaf] | "\xef\xbb\xbf";

	curly_quote | invisible | [^\x00]* invisible end { return true; }
	*                                                { return false; }
	*/
}

static enum host_form host_ends(const char **rest, const unsigned char *cursor, enum host_form form)
{
	*rest = (const char *)cursor - 1;
	return form;
}

enum host_form scan_host(const char *text, const char **rest)
{
	const unsigned char *cursor = (const unsigned char *)text, *marker = cursor;
	/*!re2c
	label = [a-z0-9_-]+;
	name = "*" | "*."? label ("." label)* "."?;
	octet = [0-9] | [1-9][0-9] | "1" [0-9]{2} | "2" [0-4][0-9] | "25" [0-5];
	h16 = [0-9a-f]{1,4};
	group = h16 ":";
	last32 = group h16 | octet ("." octet){3};
	ipv6 = group{6} last32
		| "::" group{5} last32
		| h16? "::" group{4} last32
		| (group{0,1} h16)? "::" group{3} last32
		| (group{0,2} h16)? "::" group{2} last32
		| (group{0,3} h16)? "::" group last32
		| (group{0,4} h16)? "::" last32
		| (group{0,5} h16)? "::" h16
		| (group{0,6} h16)? "::";

	ipv6 end               { return host_ends(rest, cursor, HOST_BARE_IPV6); }
	"[" ipv6 "]" [:\x00]   { return host_ends(rest, cursor, HOST_BRACKETED); }
	name [:\x00]           { return host_ends(rest, cursor, HOST_NAME); }
	*                      { return HOST_INVALID; }
	*/
}
