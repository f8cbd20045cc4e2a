#include "base/table.h"

#include <string.h>

enum { FIRST_CAPACITY = 8 };

struct table_slot {
	const char *key;
	uint32_t hash, value;
};

/* Seeded by an address, so that a file cannot be prepared with keys that all collide. */
static uint32_t hash_of(const char *key)
{
	static const char seed;
	uint64_t hash = (uintptr_t)&seed;
	for (; *key; key++) {
		hash = (hash ^ (unsigned char)*key) * 0x9e3779b97f4a7c15U;
		hash ^= hash >> 32;
	}
	return (uint32_t)hash;
}

static struct table_slot *find_slot(const struct table *table, const char *key, uint32_t hash)
{
	for (size_t i = hash;; i++) {
		struct table_slot *slot = &table->slots[i & (table->capacity - 1)];
		if (!slot->key || (slot->hash == hash && strcmp(slot->key, key) == 0))
			return slot;
	}
}

static void grow(struct arena *arena, struct table *table)
{
	struct table old = *table;
	table->capacity = old.capacity ? old.capacity * 2 : FIRST_CAPACITY;
	table->slots = arena_array(arena, struct table_slot, table->capacity);
	for (size_t i = 0; i < old.capacity; i++)
		if (old.slots[i].key)
			*find_slot(table, old.slots[i].key, old.slots[i].hash) = old.slots[i];
}

uint32_t *table_at(struct arena *arena, struct table *table, const char *key)
{
	if (table->count >= table->capacity / 4 * 3)
		grow(arena, table);
	uint32_t hash = hash_of(key);
	struct table_slot *slot = find_slot(table, key, hash);
	if (!slot->key) {
		*slot = (struct table_slot){ .key = key, .hash = hash };
		table->count++;
	}
	return &slot->value;
}

uint32_t table_get(const struct table *table, const char *key)
{
	return table->capacity ? find_slot(table, key, hash_of(key))->value : 0;
}
