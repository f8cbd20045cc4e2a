#include "broker/proxy/mask.h"

#include <ctype.h>
#include <string.h>

#include "broker/proxy/request.h"
#include "broker/proxy/system.h"

/* The Base64 of a shorter key could be in a download by chance. */
enum { SHORTEST_ENCODED_KEY = 8 };

static bool is_usual(unsigned char c)
{
	return isalnum(c) || (c && strchr("+/=-_.~", c));
}

static void seek(struct mask *mask, const char *text)
{
	if (!*text || strings_have(mask->sought, text))
		return;
	strings_add(mask->held.arena, &mask->sought, text);
	mask->longest = strlen(text) > mask->longest ? strlen(text) : mask->longest;
	if (!mask->shortest || strlen(text) < mask->shortest)
		mask->shortest = strlen(text);
	for (; *text; text++)
		mask->unusual |= !is_usual((unsigned char)*text);
}

void mask_seek(struct mask *mask, const char *key)
{
	struct arena *arena = mask->held.arena;
	size_t length = strlen(key);
	seek(mask, key);
	/* Each digit holds six bits. Those that also hold a neighbour's are left out. */
	for (size_t before = 0; length >= SHORTEST_ENCODED_KEY && before < 3; before++) {
		const char *digits =
			base64_of(arena, arena_printf(arena, "%s%s", &"::"[2 - before], key));
		size_t first = (before * 8 + 5) / 6, end = (before + length) * 8 / 6;
		seek(mask, arena_strndup(arena, digits + first, end - first));
	}
}

/* Big downloads are binary. A key that starts in one step would fill its sample with ASCII. */
static size_t binary_start(const struct mask *mask, const char *bytes, size_t size)
{
	uint64_t sample[2];
	size_t at = 0, span = mask->unusual ? 0 : mask->shortest;
	for (; span >= sizeof(sample) && at + span <= size; at += span - sizeof(sample) + 1) {
		memcpy(sample, bytes + at + span - sizeof(sample), sizeof(sample));
		if (!((sample[0] | sample[1]) & 0x8080808080808080))
			break;
	}
	return at;
}

void mask_blot(struct mask *mask, char *bytes, size_t size)
{
	char *start = bytes + binary_start(mask, bytes, size);
	for (size_t i = 0; i < mask->sought.count; i++) {
		struct bytes sought = bytes_of(mask->sought.items[i]);
		for (char *at = start; (at = memory_find(at, (size_t)(bytes + size - at), sought));
		     at += sought.size) {
			memset(at, '*', sought.size);
			mask->found = true;
		}
	}
}

/* What waits does not depend on a key's letters, so that the timing gives none of them away. */
static size_t unfinished_tail(const struct mask *mask)
{
	size_t tail = 0;
	for (; tail < mask->held.length && tail + 1 < mask->longest; tail++) {
		unsigned char c = (unsigned char)mask->held.data[mask->held.length - 1 - tail];
		if (mask->unusual ? c < ' ' : !is_usual(c))
			break;
	}
	return tail;
}

void text_drop(struct text *text, size_t size)
{
	text->length -= size;
	if (size)
		memmove(text->data, text->data + size, text->length);
}

struct bytes mask_pass(struct mask *mask, const char *bytes, size_t size, bool last)
{
	struct text *held = &mask->held;
	text_drop(held, mask->released);
	text_add_bytes(held, bytes, size);
	mask_blot(mask, held->data, held->length);
	mask->released = held->length - (last ? 0 : unfinished_tail(mask));
	return (struct bytes){ (const unsigned char *)text_string(held), mask->released };
}
