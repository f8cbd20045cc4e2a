/*
 * Git's files depend on each other, and on work that was done after a run. These rules keep an undo
 * from damaging a repository that was there before the runs and still is. They run no git.
 */
#ifndef LANDSTRIP_UNDO_REPOSITORIES_H
#define LANDSTRIP_UNDO_REPOSITORIES_H

#include "project/undo/history.h"

struct repository {
	struct object *folder;
	const char *path;
	struct name **names; /* all that lie in it, but not in a submodule's */
	size_t name_count;
	bool gets_one_line;
	bool refs_are_known, refs_changed; /* private */
};

/* The survey calls this for each folder, from the top down, before it looks at the entries. */
void repositories_enter(struct history *history, struct object *folder, int fd);
/* After the selection: says which names stay as they are, and which are conflicts. */
void repositories_judge(struct history *history);
/* Whether the path lies in a repository's own folder. */
bool repositories_hold(const struct history *history, const char *path);

/* The name's path from the repository's own folder. */
const char *repository_path(struct arena *arena, struct name *name);
/* Whether the name is that of a repository's folder of objects, or lies in one. */
bool repository_keeps_objects(const struct name *name);
/* Whether git writes such a file only to pass a remark to its next command. */
bool repository_is_remark(const char *text);

#endif
