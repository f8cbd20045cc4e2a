#include "targets/windows/pairs.h"

#include <string.h>

void pair_add(struct text *out, const char *key, const char *value)
{
	text_add_bytes(out, key, strlen(key) + 1);
	text_add_bytes(out, value, strlen(value) + 1);
}

struct bytes pairs_bytes(const struct text *out)
{
	return (struct bytes){ (const unsigned char *)text_string(out), out->length };
}

static const char *next_string(struct bytes *rest)
{
	const unsigned char *start = rest->data;
	const unsigned char *end = rest->size ? memchr(start, 0, rest->size) : NULL;
	if (!end)
		return NULL;
	*rest = (struct bytes){ end + 1, rest->size - (size_t)(end + 1 - start) };
	return (const char *)start;
}

struct pairs pairs_parse(struct arena *arena, struct bytes bytes)
{
	struct pairs pairs = { 0 };
	for (;;) {
		const char *key = next_string(&bytes);
		const char *value = next_string(&bytes);
		if (!value)
			return pairs;
		*arena_push(arena, pairs.items, pairs.count) = (struct pair){ key, value };
	}
}

const char *pairs_find(struct pairs pairs, const char *key)
{
	for (size_t i = 0; i < pairs.count; i++)
		if (strcmp(pairs.items[i].key, key) == 0)
			return pairs.items[i].value;
	return NULL;
}

struct strings pairs_all(struct arena *arena, struct pairs pairs, const char *key)
{
	struct strings values = { 0 };
	for (size_t i = 0; i < pairs.count; i++)
		if (strcmp(pairs.items[i].key, key) == 0)
			strings_add(arena, &values, pairs.items[i].value);
	return values;
}
