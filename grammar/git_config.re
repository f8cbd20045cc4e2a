#include "grammar/git_config.h"

#include <string.h>

/*!re2c
	re2c:define:YYCTYPE = "unsigned char";
	re2c:define:YYCURSOR = cursor;
	re2c:define:YYMARKER = marker;
	re2c:yyfill:enable = 0;

	end     = "\x00";
	newline = "\r"? "\n";
	blank   = [ \t\r];
	comment = [#;] [^\n\x00]*;
	section = [a-zA-Z0-9.-];
	quoted  = ["] ([^"\\\n\x00] | "\\" [^\n\x00])* ["];
*/

static char *copy_lowered(char *out, const unsigned char *from, const unsigned char *to)
{
	for (; from < to; from++)
		*out++ = (char)(*from >= 'A' && *from <= 'Z' ? *from - 'A' + 'a' : *from);
	return out;
}

/* `at` follows the "[" of a well-formed header. Only a quoted subsection keeps its case. */
static void take_header(struct git_scanner *scanner, const unsigned char *at)
{
	size_t length = strcspn((const char *)at, " \t\r]");
	char *out = copy_lowered(scanner->key, at, at + length);
	*out++ = '.';
	if (at[length] != ']') {
		for (at = (const unsigned char *)strchr((const char *)at, '"') + 1; *at != '"';) {
			at += *at == '\\';
			*out++ = (char)*at++;
		}
		*out++ = '.';
	}
	scanner->section_length = (size_t)(out - scanner->key);
}

static char unescaped(unsigned char letter)
{
	return (char)(letter == 'n' ? '\n' : letter == 't' ? '\t' : letter == 'b' ? '\b' : letter);
}

static enum git_scan end_value(struct git_scanner *scanner, const unsigned char *rest, char *end)
{
	*end = '\0';
	scanner->cursor = (const char *)rest;
	return GIT_SCAN_SETTING;
}

/* Outside quotes, blanks count only between other things: `kept` is where the value would end. */
static enum git_scan scan_value(struct git_scanner *scanner, const unsigned char *cursor)
{
	char *out = scanner->value, *kept = out;
	for (bool in_quotes = false;;) {
		const unsigned char *start = cursor, *marker = cursor;
		/*!re2c
		newline | end {
			return in_quotes ? GIT_SCAN_MALFORMED : end_value(scanner, start, kept);
		}
		[#;] {
			if (!in_quotes)
				return end_value(scanner, start, kept);
			*out++ = (char)*start;
			kept = out;
			continue;
		}
		blank {
			if (in_quotes || out != scanner->value)
				*out++ = (char)*start;
			kept = in_quotes ? out : kept;
			continue;
		}
		["]              { in_quotes = !in_quotes; kept = out; continue; }
		"\\" newline     { kept = out; continue; }
		"\\" / end       { kept = out; continue; }
		"\\" [ntb\\"]    { *out++ = unescaped(start[1]); kept = out; continue; }
		"\\"             { return GIT_SCAN_MALFORMED; }
		*                { *out++ = (char)*start; kept = out; continue; }
		*/
	}
}

static enum git_scan scan_after_name(struct git_scanner *scanner, const unsigned char *cursor)
{
	const unsigned char *start = cursor, *marker = cursor;
	scanner->has_value = false;
	/*!re2c
	[ \t]* "="             { scanner->has_value = true; return scan_value(scanner, cursor); }
	[ \t]* (newline | end) { return end_value(scanner, start, scanner->value); }
	*                      { return GIT_SCAN_MALFORMED; }
	*/
}

enum git_scan git_config_scan(struct git_scanner *scanner)
{
	static const char byte_order_mark[] = "\xef\xbb\xbf";
	if (!scanner->started && !strncmp(scanner->cursor, byte_order_mark, 3))
		scanner->cursor += 3;
	scanner->started = true;
	for (const unsigned char *cursor = (const unsigned char *)scanner->cursor;;) {
		const unsigned char *start = cursor, *marker = cursor;
		/*!re2c
		end                    { return GIT_SCAN_END; }
		blank | "\n" | comment { continue; }
		"[" (section+ | section* blank+ quoted) "]" {
			take_header(scanner, start + 1);
			continue;
		}
		[a-zA-Z] [a-zA-Z0-9-]* {
			*copy_lowered(scanner->key + scanner->section_length, start, cursor) = '\0';
			return scan_after_name(scanner, cursor);
		}
		*                      { return GIT_SCAN_MALFORMED; }
		*/
	}
}
