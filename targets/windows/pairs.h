/*
 * The one format of the journal, the installation's state and the runner's request: keys and values,
 * each ending in a NUL, so that no text needs escaping.
 */
#ifndef LANDSTRIP_WINDOWS_PAIRS_H
#define LANDSTRIP_WINDOWS_PAIRS_H

#include <stdbool.h>

#include "base/text.h"

struct record {
	const char *key, *value;
};

struct records {
	struct record *items;
	size_t count;
};

void record_add(struct text *out, const char *key, const char *value);
struct bytes records_bytes(const struct text *out);

/* The result points into the bytes. A last record that was cut short is left out. */
struct records records_parse(struct arena *arena, struct bytes bytes);
/* The first value of a key, or NULL. */
const char *records_find(struct records records, const char *key);
struct strings records_all(struct arena *arena, struct records records, const char *key);

#endif
