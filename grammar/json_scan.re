#include "grammar/json_scan.h"

/*!re2c
	re2c:define:YYCTYPE = "unsigned char";
	re2c:define:YYCURSOR = cursor;
	re2c:define:YYMARKER = marker;
	re2c:yyfill:enable = 0;

	hex = [0-9a-fA-F];
	high_half = "\\u" [dD] [89abAB] hex{2};
	low_half = "\\u" [dD] [c-fC-F] hex{2};
	number = "-"? ("0" | [1-9][0-9]*) ("." [0-9]+)? ([eE] [+-]? [0-9]+)?;
*/

static enum json_token stop(const char **at, const unsigned char *cursor, enum json_token token)
{
	*at = (const char *)cursor;
	return token;
}

/* cJSON would end a string at \u0000, and reads \u with bad digits as the same. */
static enum json_token scan_string(const char **at, const unsigned char *cursor)
{
	for (;;) {
		const unsigned char *start = cursor, *marker = cursor;
		/*!re2c
		["]                   { return stop(at, cursor, JSON_SCALAR); }
		[^"\\\x00-\x1f]+      { continue; }
		"\\u0000"             { return stop(at, start, JSON_NUL); }
		high_half low_half    { continue; }
		high_half | low_half  { return stop(at, start, JSON_HALF_CHARACTER); }
		"\\" (["\\/bfnrt] | "u" hex{4}) { continue; }
		"\\"                  { return stop(at, start, JSON_BAD_ESCAPE); }
		[\x00\r\n]            { return JSON_OPEN_STRING; }
		*                     { return stop(at, start, JSON_CONTROL); }
		*/
	}
}

enum json_token json_scan(const char **at)
{
	const unsigned char *cursor = (const unsigned char *)*at, *marker = cursor;
	/*!re2c
	"\x00"                    { return JSON_END; }
	[ \t\r\n]+                { return stop(at, cursor, JSON_SPACE); }
	"\xc2\xa0"                { return stop(at, cursor, JSON_COMMENT); }
	("//" | "#") [^\r\n\x00]* { return stop(at, cursor, JSON_COMMENT); }
	"/" "*" ([^*\x00] | "*"+ [^*/\x00])* "*"+ "/" { return stop(at, cursor, JSON_COMMENT); }
	"/" "*"                   { return JSON_OPEN_COMMENT; }
	[[{]                      { return stop(at, cursor, JSON_OPEN); }
	[\]}]                     { return stop(at, cursor, JSON_CLOSE); }
	","                       { return stop(at, cursor, JSON_COMMA); }
	":"                       { return stop(at, cursor, JSON_COLON); }
	["]                       { return scan_string(at, cursor); }
	number | "true" | "false" | "null" { return stop(at, cursor, JSON_SCALAR); }
	[a-zA-Z0-9_$.~+-]+        { return JSON_BARE_WORD; }
	['`] | "\xe2\x80" [\x98\x99\x9c-\x9e] { return JSON_WRONG_QUOTE; }
	*                         { return JSON_STRAY; }
	*/
}
