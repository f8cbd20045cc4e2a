#include "base/text.h"

#include <stdlib.h>
#include <string.h>

enum { LONGEST_WORD = 63 };

void text_add_bytes(struct text *text, const void *bytes, size_t length)
{
	if (text->capacity - text->length <= length) {
		size_t capacity = (text->length + length) * 2 + 128;
		char *data = arena_alloc(text->arena, capacity, 1);
		if (text->length)
			memcpy(data, text->data, text->length);
		text->data = data;
		text->capacity = capacity;
	}
	if (length)
		memcpy(text->data + text->length, bytes, length);
	text->length += length;
	text->data[text->length] = '\0';
}

void text_add(struct text *text, const char *string)
{
	text_add_bytes(text, string, strlen(string));
}

void text_printf(struct text *text, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	text_add(text, arena_vprintf(text->arena, format, args));
	va_end(args);
}

const char *text_string(const struct text *text)
{
	return text->data ? text->data : "";
}

uint32_t utf8_next(const char **at, const char *end)
{
	static const uint32_t smallest[] = { 0, 0x80, 0x800, 0x10000 };
	const unsigned char *bytes = (const unsigned char *)(*at)++;
	uint32_t lead = bytes[0];
	if (lead < 0x80)
		return lead;

	int extra = lead >= 0xf0 ? 3 : lead >= 0xe0 ? 2 : 1;
	if (lead < 0xc0 || lead > 0xf4 || end - *at < extra)
		return UTF8_STRAY + lead;
	uint32_t value = lead & (0x3fU >> extra);
	for (int i = 1; i <= extra; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return UTF8_STRAY + lead;
		value = value << 6 | (bytes[i] & 0x3fU);
	}
	if (value < smallest[extra] || value > 0x10ffff || (value >= 0xd800 && value < 0xe000))
		return UTF8_STRAY + lead;
	*at += extra;
	return value;
}

bool utf8_is_stray(uint32_t c)
{
	return c >= UTF8_STRAY && c <= UTF8_STRAY + 0xff;
}

bool utf8_is_control(uint32_t c)
{
	return c < 0x20 || (c >= 0x7f && c < 0xa0) || (c >= 0x2028 && c <= 0x202e) ||
	       (c >= 0x2066 && c <= 0x2069);
}

void text_add_visible(struct text *text, const char *string)
{
	const char *end = string + strlen(string);
	while (string < end) {
		const char *start = string;
		uint32_t c = utf8_next(&string, end);
		if (utf8_is_stray(c) || (utf8_is_control(c) && c < 0x80))
			text_printf(text, "\\x%02x", (unsigned)c & 0xff);
		else if (utf8_is_control(c))
			text_printf(text, "\\u%04x", (unsigned)c);
		else
			text_add_bytes(text, start, (size_t)(string - start));
	}
}

void text_add_shell_word(struct text *out, const char *word)
{
	static const char plain[] =
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._-";
	bool quoted = word[strspn(word, plain)];
	text_add(out, quoted ? "$'" : "");
	for (const unsigned char *at = (const unsigned char *)word; *at; at++)
		text_printf(out, *at < ' ' || *at > '~' || strchr("'\\", *at) ? "\\%03o" : "%c",
			    *at);
	text_add(out, quoted ? "'" : "");
}

const char *text_visible(struct arena *arena, const char *string)
{
	struct text text = { .arena = arena };
	text_add_visible(&text, string);
	return text_string(&text);
}

struct bytes bytes_of(const char *string)
{
	return (struct bytes){ (const unsigned char *)string, strlen(string) };
}

bool text_starts_with(const char *string, const char *start)
{
	return !strncmp(string, start, strlen(start));
}

const char *hex_of(struct arena *arena, const unsigned char *bytes, size_t size)
{
	struct text out = { .arena = arena };
	for (size_t i = 0; i < size; i++)
		text_printf(&out, "%02x", bytes[i]);
	return text_string(&out);
}

uint64_t number_at(const char *text, unsigned base, const char **end)
{
	static const char digits[] = "0123456789abcdef";
	const char *at = text + strspn(text, " \t\n");
	bool negative = *at == '-';
	uint64_t value = 0;
	at += negative;
	for (const char *digit; (digit = memchr(digits, *at, base)); text = ++at)
		if (__builtin_mul_overflow(value, base, &value) ||
		    __builtin_add_overflow(value, digit - digits, &value))
			value = UINT64_MAX;
	if (end)
		*end = text;
	return negative ? -value : value;
}

bool words_match(const char *words, const char *text, word_test *test)
{
	for (size_t length; *(words += strspn(words, " ")); words += length) {
		char word[LONGEST_WORD + 1] = "";
		if ((length = strcspn(words, " ")) > LONGEST_WORD)
			abort();
		if (test(text, memcpy(word, words, length)))
			return true;
	}
	return false;
}

bool text_equals(const char *string, const char *other)
{
	return !strcmp(string, other);
}

bool text_holds(const char *string, const char *part)
{
	return strstr(string, part);
}

bool parse_bounded(const char *text, unsigned least, unsigned most, unsigned *number)
{
	if (!text || !*text || text[strspn(text, "0123456789")])
		return false;
	uint64_t value = number_at(text, 10, NULL);
	if (value < least || value > most)
		return false;
	*number = (unsigned)value;
	return true;
}

struct bytes hex_bytes(struct arena *arena, const char *hex)
{
	size_t size = strspn(hex, "0123456789abcdef") / 2;
	unsigned char *bytes = arena_alloc(arena, size, 1);
	for (size_t i = 0; i < size; i++)
		bytes[i] = (unsigned char)number_at((char[]){ hex[2 * i], hex[2 * i + 1], '\0' },
						    16, NULL);
	return (struct bytes){ bytes, size };
}

struct strings text_split(struct arena *arena, const char *string, const char *separators)
{
	struct strings parts = { 0 };
	for (size_t length; *(string += strspn(string, separators)); string += length) {
		length = strcspn(string, separators);
		strings_add(arena, &parts, arena_strndup(arena, string, length));
	}
	return parts;
}
