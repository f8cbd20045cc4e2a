/* A hash table from strings to numbers, which keeps the checks for duplicates linear. */
#ifndef LANDSTRIP_TABLE_H
#define LANDSTRIP_TABLE_H

#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"

/* A zeroed table is empty. Keys are not copied. */
struct table {
	struct table_slot *slots;
	size_t capacity, count;
};

/* The number kept for a key, which is 0 at first. The address holds until the next call. */
uint32_t *table_at(struct arena *arena, struct table *table, const char *key);
/* 0 for a key that is not there. */
uint32_t table_get(const struct table *table, const char *key);

#endif
