/* A growing string, and the escaping that keeps users' text from becoming syntax. */
#ifndef LANDSTRIP_TEXT_H
#define LANDSTRIP_TEXT_H

#include <stdbool.h>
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
/* For terminals: controls, direction overrides and stray bytes are spelled out. */
void text_add_visible(struct text *text, const char *string);
const char *text_visible(struct arena *arena, const char *string);
/* As one word of a shell, in which no byte can act on the shell or on a terminal. */
void text_add_shell_word(struct text *out, const char *word);
/* Never NULL. */
const char *text_string(const struct text *text);

struct bytes bytes_of(const char *string);
bool text_starts_with(const char *string, const char *start);
bool text_equals(const char *string, const char *other);
bool text_holds(const char *string, const char *part);
/*
 * Whether the test holds for one of the words, which spaces part. A fixed list is written so
 * because each pointer in a table adds 32 bytes to the loader.
 */
typedef bool word_test(const char *text, const char *word);
bool words_match(const char *words, const char *text, word_test *test);
/*
 * As strtoull, which would add 3 KiB to the loader, but with no plus, prefix or capital. It gives 0
 * if there is no digit, and UINT64_MAX if there are too many. `end` may be NULL.
 */
uint64_t number_at(const char *text, unsigned base, const char **end);
/* Two lower-case digits for each byte. */
const char *hex_of(struct arena *arena, const unsigned char *bytes, size_t size);
/* Decimal digits and nothing else. The text may be NULL. */
bool parse_bounded(const char *text, unsigned least, unsigned most, unsigned *number);
/* Stops at the first character that hex_of would not write. */
struct bytes hex_bytes(struct arena *arena, const char *hex);
/* The parts between any of the separators. Empty ones are left out. */
struct strings text_split(struct arena *arena, const char *string, const char *separators);

/* Stray bytes decode to this plus their value, which no valid sequence yields. */
enum { UTF8_STRAY = 0xdc00 };

/* Reads one character and advances; *at must be before end. */
uint32_t utf8_next(const char **at, const char *end);
bool utf8_is_stray(uint32_t c);
/* These move the cursor, start escape sequences, or reorder what a reader sees. */
bool utf8_is_control(uint32_t c);

#endif
