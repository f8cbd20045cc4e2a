#include "base/keyset.h"

#include <stdint.h>
#include <string.h>

/* Seeded by an address, so that a file cannot be prepared with keys that all collide. */
static size_t hash(const unsigned char *key, size_t size)
{
	static const char seed;
	uint64_t value = (uintptr_t)&seed;
	for (size_t i = 0; i < size; i++) {
		value = (value ^ key[i]) * 0x9e3779b97f4a7c15U;
		value ^= value >> 32;
	}
	return (size_t)value;
}

static size_t *slot_of(const struct keyset *set, const void *key, size_t size)
{
	for (size_t at = hash(key, size);; at++) {
		size_t *slot = &set->slots[at & (set->slot_count - 1)];
		if (!*slot)
			return slot;
		const struct bytes *held = &set->keys[*slot - 1];
		if (held->size == size && (!size || !memcmp(held->data, key, size)))
			return slot;
	}
}

static void grow(struct keyset *set)
{
	set->slot_count = set->slot_count ? set->slot_count * 4 : 16;
	set->slots = arena_array(set->arena, size_t, set->slot_count);
	for (size_t i = 0; i < set->count; i++)
		*slot_of(set, set->keys[i].data, set->keys[i].size) = i + 1;
}

size_t keyset_number(struct keyset *set, const void *key, size_t size)
{
	if (set->count >= set->slot_count / 2)
		grow(set);
	size_t *slot = slot_of(set, key, size);
	if (!*slot) {
		const void *copy = arena_strndup(set->arena, key, size);
		*arena_push(set->arena, set->keys, set->count) = (struct bytes){ copy, size };
		*slot = set->count;
	}
	return *slot - 1;
}

void *keyset_value(struct keyset *set, const void *key, size_t size, size_t value_size)
{
	size_t count = set->count;
	size_t number = keyset_number(set, key, size);
	if (number == count)
		*arena_push(set->arena, set->values, count) =
			arena_alloc(set->arena, 1, value_size);
	return set->values[number];
}

bool keyset_add(struct keyset *set, const void *key, size_t size)
{
	size_t before = set->count;
	return keyset_number(set, key, size) == before;
}

bool keyset_add_text(struct keyset *set, const char *key)
{
	return keyset_add(set, key, strlen(key));
}

size_t keyset_find(const struct keyset *set, const char *key)
{
	size_t slot = set->count ? *slot_of(set, key, strlen(key)) : 0;
	return slot ? slot - 1 : set->count;
}

bool keyset_has(const struct keyset *set, const void *key, size_t size)
{
	return set->count && *slot_of(set, key, size);
}

bool keyset_has_text(const struct keyset *set, const char *key)
{
	return keyset_has(set, key, strlen(key));
}

const char *keyset_text(const struct keyset *set, size_t number)
{
	return (const char *)set->keys[number].data;
}
