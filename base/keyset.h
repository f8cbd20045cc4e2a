/* A set of byte strings, each numbered in the order that it was added. */
#ifndef LANDSTRIP_KEYSET_H
#define LANDSTRIP_KEYSET_H

#include <stdbool.h>

#include "base/arena.h"

/* Start with `struct keyset set = { .arena = arena }`. */
struct keyset {
	struct arena *arena;
	struct bytes *keys; /* copies, each followed by a NUL */
	void **values;      /* in a set that keyset_value fills */
	size_t count;
	size_t *slots; /* a key's number plus one, or 0 */
	size_t slot_count;
};

/* The key's number. It is new if that is the count from before the call. */
size_t keyset_number(struct keyset *set, const void *key, size_t size);
/* The key's value, which starts zeroed and never moves. No other function may add to this set. */
void *keyset_value(struct keyset *set, const void *key, size_t size, size_t value_size);
/* Whether the key was new. */
bool keyset_add(struct keyset *set, const void *key, size_t size);
bool keyset_add_text(struct keyset *set, const char *key);
/* The key's number, or the count if it is not there. */
size_t keyset_find(const struct keyset *set, const char *key);
bool keyset_has(const struct keyset *set, const void *key, size_t size);
bool keyset_has_text(const struct keyset *set, const char *key);
const char *keyset_text(const struct keyset *set, size_t number);

#endif
