#include "targets/windows/pairs.h"

#include <string.h>

void record_add(struct text *out, const char *key, const char *value)
{
	text_add_bytes(out, key, strlen(key) + 1);
	text_add_bytes(out, value, strlen(value) + 1);
}

struct bytes records_bytes(const struct text *out)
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

struct records records_parse(struct arena *arena, struct bytes bytes)
{
	struct records records = { 0 };
	for (;;) {
		const char *key = next_string(&bytes);
		const char *value = next_string(&bytes);
		if (!value)
			return records;
		*arena_push(arena, records.items, records.count) = (struct record){ key, value };
	}
}

const char *records_find(struct records records, const char *key)
{
	for (size_t i = 0; i < records.count; i++)
		if (strcmp(records.items[i].key, key) == 0)
			return records.items[i].value;
	return NULL;
}

struct strings records_all(struct arena *arena, struct records records, const char *key)
{
	struct strings values = { 0 };
	for (size_t i = 0; i < records.count; i++)
		if (strcmp(records.items[i].key, key) == 0)
			strings_add(arena, &values, records.items[i].value);
	return values;
}
