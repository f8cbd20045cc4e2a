/* A growing string, and the escaping that keeps users' text from becoming syntax. */
#ifndef LANDSTRIP_TEXT_H
#define LANDSTRIP_TEXT_H

#include <stdint.h>

#include "base/arena.h"

/* Start with `struct text out = { .arena = arena }`. */
struct text {
	struct arena *arena;
	char *data;
	size_t length, capacity;
};

void text_add_bytes(struct text *text, const void *bytes, size_t length);
void text_add(struct text *text, const char *string);
void text_printf(struct text *text, const char *format, ...) PRINTF_LIKE(2, 3);
/* A quoted JSON string. A byte that is not UTF-8 becomes U+FFFD. */
void text_add_json(struct text *text, const char *string);
void text_add_json_list(struct text *text, const struct strings *list);
/* For terminals: controls, direction overrides and stray bytes are spelled out. */
void text_add_visible(struct text *text, const char *string);
/* Never NULL. */
const char *text_string(const struct text *text);

/* Stray bytes decode to this plus their value, which no valid sequence yields. */
enum { UTF8_STRAY = 0xdc00 };

/* Reads one character and advances; *at must be before end. */
uint32_t utf8_next(const char **at, const char *end);

#endif
