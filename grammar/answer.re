#include "grammar/answer.h"

#include <string.h>

enum kind { END, INVALID, STRING, NUMBER, WORD, OPEN, CLOSE, LIST_OPEN, LIST_CLOSE, COLON, COMMA };

enum { DEEPEST = 32 };

struct token {
	enum kind kind;
	const char *text; /* of a string, without its quotes */
	size_t length;
};

struct parser {
	const unsigned char *at, *end;
	struct answer *answer;
	int ids, actions;
};

static struct token token_from(struct parser *parser, enum kind kind, const unsigned char *start)
{
	size_t quote = kind == STRING;
	return (struct token){ kind, (const char *)start + quote,
			       (size_t)(parser->at - start) - 2 * quote };
}

static struct token next(struct parser *parser)
{
	for (;;) {
		const unsigned char *start = parser->at;
		const unsigned char *marker = NULL;
		if (start >= parser->end)
			return token_from(parser, END, start);
		/*!re2c
		re2c:define:YYCTYPE = "unsigned char";
		re2c:define:YYCURSOR = parser->at;
		re2c:define:YYMARKER = marker;
		re2c:yyfill:enable = 0;

		escape = "\\" (["\\/bfnrt] | "u" [0-9a-fA-F]{4});
		number = "-"? ("0" | [1-9][0-9]*) ("." [0-9]+)? ([eE] [+-]? [0-9]+)?;

		[ \t\r\n]+ | "\xef\xbb\xbf"          { continue; }
		["] ([^"\\\x00-\x1f] | escape)* ["]  { return token_from(parser, STRING, start); }
		number                               { return token_from(parser, NUMBER, start); }
		"true" | "false" | "null"            { return token_from(parser, WORD, start); }
		"{"                                  { return token_from(parser, OPEN, start); }
		"}"                                  { return token_from(parser, CLOSE, start); }
		"["                                  { return token_from(parser, LIST_OPEN, start); }
		"]"                                  { return token_from(parser, LIST_CLOSE, start); }
		":"                                  { return token_from(parser, COLON, start); }
		","                                  { return token_from(parser, COMMA, start); }
		*                                    { return token_from(parser, INVALID, start); }
		*/
	}
}

static bool is_string(struct token token, const char *text)
{
	return token.kind == STRING && token.length == strlen(text) &&
	       !memcmp(token.text, text, token.length);
}

static void note_member(struct parser *parser, struct token key, struct token value)
{
	if (is_string(key, "query_id") && (value.kind == STRING || value.kind == NUMBER)) {
		parser->ids++;
		parser->answer->id = value.text;
		parser->answer->id_length = value.length;
	} else if (is_string(key, "action")) {
		parser->actions++;
		parser->answer->allow = is_string(value, "allow");
	}
}

static bool parse_value(struct parser *parser, struct token first, int depth);

static bool parse_items(struct parser *parser, enum kind close, int depth)
{
	struct token token = next(parser);
	if (token.kind == close)
		return true;
	for (;; token = next(parser)) {
		if (close == CLOSE) {
			struct token key = token;
			if (key.kind != STRING || next(parser).kind != COLON)
				return false;
			token = next(parser);
			if (depth == 0)
				note_member(parser, key, token);
		}
		if (!parse_value(parser, token, depth + 1))
			return false;
		token = next(parser);
		if (token.kind != COMMA)
			return token.kind == close;
	}
}

static bool parse_value(struct parser *parser, struct token first, int depth)
{
	if (first.kind == OPEN || first.kind == LIST_OPEN)
		return depth < DEEPEST &&
		       parse_items(parser, first.kind == OPEN ? CLOSE : LIST_CLOSE, depth);
	return first.kind == STRING || first.kind == NUMBER || first.kind == WORD;
}

bool answer_parse(const char *line, size_t length, struct answer *answer)
{
	const unsigned char *bytes = (const unsigned char *)line;
	struct parser parser = { .at = bytes, .end = bytes + length, .answer = answer };
	*answer = (struct answer){ 0 };
	bool whole = parse_value(&parser, next(&parser), 0) && next(&parser).kind == END;
	answer->allow = answer->allow && whole && parser.actions == 1 && parser.ids == 1;
	return parser.ids == 1;
}
