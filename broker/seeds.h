/*
 * A seed mirrors one of the user's caches in the project's: real folders, symlinks for what a tool
 * never changes, and copies of the rest. A write through a link is judged at its target.
 *
 * Beside a supervisor a folder stays *folded*, as one link, until a call would change something in
 * it. What a seed costs then follows what the project writes, and not what the user has cached.
 */
#ifndef LANDSTRIP_BROKER_SEEDS_H
#define LANDSTRIP_BROKER_SEEDS_H

#include <string.h>

#include "policy/pattern.h"
#include "policy/policy.h"

/* An entry of filesystem.seedCache. All paths are real. */
struct seed {
	const char *to;
	const char *from;    /* NULL if there is no source that the command may read */
	const char *staging; /* out of every command's reach, on the cache's file system */
	struct strings link, copy, whole, skip;
	bool folds;
};

static inline bool seed_matches(struct strings patterns, const char *path)
{
	for (size_t i = 0; i < patterns.count; i++)
		if (pattern_matches_name(patterns.items[i], path, strlen(path), false))
			return true;
	return false;
}

/* At a launch: makes the seed if it is missing, and mends it if its source has been cleaned. */
void seed_prepare(struct arena *arena, const struct policy *policy, const struct seed *seed);
/*
 * If the entry at `path`, in the folder `parent`, is one of the seed's links: unfolds it, or removes
 * it if it leads nowhere. Returns whether the entry may be another by now.
 */
bool seed_settle(struct arena *arena, const struct policy *policy, const struct seed *seed,
		 int parent, const char *path);

/* Opens the folder that holds an absolute path, following no link. It may make what is missing. */
int open_parent_exact(struct arena *arena, const char *path, bool make);

#endif
