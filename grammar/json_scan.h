/* The tokens of JSON as people write it, and the mistakes that they make in it. */
#ifndef LANDSTRIP_JSON_SCAN_H
#define LANDSTRIP_JSON_SCAN_H

enum json_token {
	JSON_END,
	JSON_SPACE,
	JSON_COMMENT, /* or a no-break space, as text pasted from a web page has */
	JSON_OPEN,
	JSON_CLOSE,
	JSON_COMMA,
	JSON_COLON,
	JSON_SCALAR,
	/* The rest are mistakes. */
	JSON_BARE_WORD,
	JSON_WRONG_QUOTE,
	JSON_OPEN_COMMENT,
	JSON_OPEN_STRING,
	JSON_CONTROL,
	JSON_BAD_ESCAPE,
	JSON_HALF_CHARACTER,
	JSON_NUL,
	JSON_STRAY,
	JSON_TOKENS
};

/* Reads one token of NUL-terminated text and moves past it, or to the mistake. */
enum json_token json_scan(const char **at);

#endif
