/* A walk over a project's own files. It follows no symlink. */
#ifndef LANDSTRIP_POLICY_WALK_H
#define LANDSTRIP_POLICY_WALK_H

#include "base/text.h"
#include "policy/place.h"

struct project_walk {
	struct arena *arena;
	const struct place *place;
	bool (*wants)(const char *name); /* NULL wants the symlinks */
	size_t most_folders;             /* to list, the nearest first; 0 for all */
	/*
	 * What an earlier walk left in `new_memo`, and then a NUL. It saves listing the folders that
	 * have not changed. Without an arena in `new_memo`, neither is used.
	 */
	struct bytes memo;
	struct text new_memo;

	struct strings found;  /* the paths of the entries that are wanted */
	struct strings closed; /* the folders that could not be listed */
};

/*
 * Leaves out git's folders, and those that package managers fill. `wants` is still asked about what
 * lies directly in one of the latter, which is no package's.
 */
void walk_project(struct project_walk *walk, const char *top);

#endif
