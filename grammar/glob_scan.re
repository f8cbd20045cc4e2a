#include "grammar/glob.h"

#include <string.h>

/*!re2c
	re2c:define:YYCTYPE = "unsigned char";
	re2c:define:YYCURSOR = cursor;
	re2c:define:YYMARKER = marker;
	re2c:yyfill:enable = 0;

	in_name = [^/\x00];
	member = in_name \ "]";
	class_start = "[" ([!^] in_name | in_name \ [!^]) member*;
*/

struct scanner {
	const unsigned char *at;
	/* No "]" lies before this, so a run of "[" is not searched again for each of them. */
	const unsigned char *unclosed_until;
	struct glob *glob;
};

static enum glob_type stop(struct scanner *scanner, const unsigned char *cursor,
			   enum glob_type type)
{
	scanner->at = cursor;
	return type;
}

static enum glob_type scan_bracket(struct scanner *scanner)
{
	const unsigned char *cursor = scanner->at, *marker = cursor;
	if (cursor < scanner->unclosed_until)
		return stop(scanner, cursor + 1, GLOB_TEXT);
	/*!re2c
	class_start "[:" [a-z]+ ":]" member* "]" | "[" [!^]? "[:" [a-z]+ ":]" member* "]" {
		scanner->glob->has_named_class = true;
		return stop(scanner, cursor, GLOB_CLASS);
	}
	class_start "]" {
		scanner->glob->has_class = true;
		return stop(scanner, cursor, GLOB_CLASS);
	}
	class_start | "[" [!^]? {
		scanner->glob->open_bracket = true;
		scanner->unclosed_until = cursor;
		return stop(scanner, scanner->at + 1, GLOB_TEXT);
	}
	* { return stop(scanner, cursor, GLOB_TEXT); }
	*/
}

static enum glob_type scan_token(struct scanner *scanner)
{
	const unsigned char *cursor = scanner->at;
	/*!re2c
	"\x00"            { return GLOB_END; }
	"/"               { return stop(scanner, cursor, GLOB_SLASH); }
	"*"               { return stop(scanner, cursor, GLOB_STAR); }
	"?"               { return stop(scanner, cursor, GLOB_ANY); }
	"["               { return scan_bracket(scanner); }
	"{"               { return stop(scanner, cursor, GLOB_OPEN); }
	","               { return stop(scanner, cursor, GLOB_COMMA); }
	"}"               { return stop(scanner, cursor, GLOB_CLOSE); }
	[^/*?[{,}\x00]+   { return stop(scanner, cursor, GLOB_TEXT); }
	*/
}

static void pair_braces(struct glob_node *nodes)
{
	struct glob_node *open = NULL;
	for (struct glob_node *node = nodes; node->type != GLOB_END; node++) {
		node->owner = open;
		if (node->type == GLOB_OPEN) {
			open = node;
		} else if (open && node->type == GLOB_COMMA) {
			open->has_comma = true;
		} else if (open && node->type == GLOB_CLOSE) {
			open->closed = true;
			open = open->owner;
		}
	}
}

static void keep_choices(struct glob_node *nodes, struct glob *glob)
{
	unsigned depth = 0;
	for (struct glob_node *node = nodes; node->type != GLOB_END; node++) {
		if (node->type < GLOB_OPEN)
			continue;
		const struct glob_node *open = node->type == GLOB_OPEN ? node : node->owner;
		if (!open || !open->closed || !open->has_comma) {
			glob->open_choice |= open && open->has_comma;
			node->type = GLOB_TEXT;
		} else if (node->type == GLOB_CLOSE) {
			depth--;
		} else if (node->type == GLOB_OPEN && ++depth > glob->depth) {
			glob->depth = depth;
		}
	}
}

size_t glob_capacity(const char *text)
{
	size_t marks = 0;
	for (; (text = strpbrk(text, "/*?[{,}")); text++)
		marks++;
	return 2 * marks + 2;
}

void glob_scan(const char *text, struct glob_node *nodes, struct glob *glob)
{
	const unsigned char *start = (const unsigned char *)text;
	struct scanner scanner = { .at = start, .unclosed_until = start, .glob = glob };
	struct glob_node *node = nodes;
	do {
		node->text = (const char *)scanner.at;
		node->type = scan_token(&scanner);
		node->length = (size_t)((const char *)scanner.at - node->text);
		glob->has_wildcard |= node->type == GLOB_STAR || node->type == GLOB_ANY;
	} while (node++->type != GLOB_END);
	pair_braces(nodes);
	keep_choices(nodes, glob);
}
