/* From one entry, through the glob grammar, to the rules or name patterns of the IR. */
#ifndef LANDSTRIP_GLOBS_H
#define LANDSTRIP_GLOBS_H

#include "compiler/layers.h"

struct lowering {
	struct report report;
	struct arena scratch; /* emptied for each entry */
	bool windows;
	struct ir *ir;
	size_t entries_left, bytes_left;
	/* The entry at hand. */
	const struct key *key;
	const struct list_entry *entry;
};

/* Counts this many expansions of the entry at hand against the limits. */
bool lowering_count(struct lowering *lowering, uint64_t count);

bool lower_path(struct lowering *lowering);
bool lower_name(struct lowering *lowering);

#endif
