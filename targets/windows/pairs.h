/*
 * The one format of the journal, the installation's state and the runner's request: keys and values,
 * each ending in a NUL, so that no text needs escaping.
 */
#ifndef LANDSTRIP_WINDOWS_PAIRS_H
#define LANDSTRIP_WINDOWS_PAIRS_H

#include "base/text.h"

struct pair {
	const char *key, *value;
};

struct pairs {
	struct pair *items;
	size_t count;
};

void pair_add(struct text *out, const char *key, const char *value);
struct bytes pairs_bytes(const struct text *out);

/* The result points into the bytes. A last pair that was cut short is left out. */
struct pairs pairs_parse(struct arena *arena, struct bytes bytes);
/* The first value of a key, or NULL. */
const char *pairs_find(struct pairs pairs, const char *key);
struct strings pairs_all(struct arena *arena, struct pairs pairs, const char *key);

#endif
