/* Stricter than RFC 9112 allows a recipient to be: what two parsers could read differently fails. */
#include "grammar/http.h"

#include <stdlib.h>

/*!re2c
	re2c:define:YYCTYPE = "unsigned char";
	re2c:yyfill:enable = 0;
	re2c:tags = 1;

	end = "\x00";
	eol = "\r"? "\n";
	blank = [ \t];
	digit = [0-9];
	visible = [\x21-\x7e\x80-\xff];
	token = [!#$%&'*+.^_`|~0-9A-Za-z-]+;
	version = "HTTP/1." [01];
	label = [0-9A-Za-z_-]+;
	name = label ("." label)* "."?;
	ipv6 = [0-9A-Fa-f]* ":" [0-9A-Fa-f]* ":" [0-9A-Fa-f:.]*;
	port = digit{1,5};
*/

static struct http_span span(const char *start, const char *end)
{
	return (struct http_span){ start, start ? (size_t)(end - start) : 0 };
}

bool http_scan_request_line(const char **at, struct http_request_line *line)
{
	const char *YYCURSOR = *at, *YYMARKER, *target, *version, *stop;
	/*!stags:re2c:request format = "const char *@@ = NULL;"; */
	/*!local:re2c:request
	token " " @target (visible \ [#])+ " " @version version @stop eol {
		line->method = span(*at, target - 1);
		line->target = span(target, version - 1);
		line->version = span(version, stop);
		*at = YYCURSOR;
		return true;
	}
	* { return false; }
	*/
}

bool http_scan_field(const char **at, struct http_field *field)
{
	const char *YYCURSOR = *at, *YYMARKER, *colon, *value, *stop;
	/*!stags:re2c:field format = "const char *@@ = NULL;"; */
	/*!local:re2c:field
	token @colon ":" blank* (@value visible ((visible | blank)* visible)? @stop blank*)? eol {
		field->name = span(*at, colon);
		field->value = span(value, stop);
		*at = YYCURSOR;
		return true;
	}
	* { return false; }
	*/
}

bool http_scan_blank_line(const char **at)
{
	const char *YYCURSOR = *at;
	/*!local:re2c
	eol {
		*at = YYCURSOR;
		return true;
	}
	* { return false; }
	*/
}

bool http_scan_url(const char *text, struct http_url *url)
{
	const char *YYCURSOR = text, *YYMARKER, *scheme_end, *user, *user_end, *host, *path;
	/*!stags:re2c:url format = "const char *@@ = NULL;"; */
	/*!local:re2c:url
	([A-Za-z] [A-Za-z0-9]* @scheme_end "://")? (@user (visible \ [/?#])* @user_end "@")?
	@host (visible \ [/?#@])+ @path ([/?] visible*)? end {
		url->scheme = span(scheme_end ? text : NULL, scheme_end);
		url->user_info = span(user, user_end);
		url->authority = span(host, path);
		url->path = span(path, YYCURSOR - 1);
		return true;
	}
	* { return false; }
	*/
}

bool http_scan_authority(const char *text, struct http_authority *authority)
{
	const char *YYCURSOR = text, *YYMARKER, *host_end, *port;
	/*!stags:re2c:authority format = "const char *@@ = NULL;"; */
	/*!local:re2c:authority
	(name | "*" | "*." name) @host_end (":" @port port)? end {
		authority->host = span(text, host_end);
		authority->port = span(port, YYCURSOR - 1);
		return true;
	}
	"[" ipv6 @host_end "]" (":" @port port)? end {
		authority->host = span(text + 1, host_end);
		authority->port = span(port, YYCURSOR - 1);
		return true;
	}
	ipv6 end {
		*authority = (struct http_authority){ .host = span(text, YYCURSOR - 1) };
		return true;
	}
	* { return false; }
	*/
}

bool http_name_is_numeric(const char *name)
{
	const char *YYCURSOR = name, *YYMARKER;
	/*!local:re2c
	(label ".")* (digit+ | '0x' [0-9A-Fa-f]*) end { return true; }
	* { return false; }
	*/
}

bool http_percent_decode(char *text)
{
	for (const char *YYCURSOR = text, *YYMARKER;;) {
		/*!local:re2c
		"%00" { return false; }
		"%" [0-9A-Fa-f]{2} {
			*text++ = (char)strtol((char[]){ YYCURSOR[-2], YYCURSOR[-1], '\0' }, NULL, 16);
			continue;
		}
		* {
			if (!(*text++ = YYCURSOR[-1]))
				return true;
			continue;
		}
		*/
	}
}

int http_scan_status(const char *head)
{
	const char *YYCURSOR = head, *YYMARKER, *code;
	/*!stags:re2c:status format = "const char *@@ = NULL;"; */
	/*!local:re2c:status
	version " " @code digit{3} [ \r\n] {
		return (code[0] - '0') * 100 + (code[1] - '0') * 10 + (code[2] - '0');
	}
	* { return 0; }
	*/
}
