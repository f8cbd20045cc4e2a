/* What landstrip keeps for each project: its cache, and beside that a note of whose it is. */
#ifndef LANDSTRIP_RUNTIME_PROJECT_H
#define LANDSTRIP_RUNTIME_PROJECT_H

#include "policy/policy.h"

/* The file, beside a project's cache, that holds the path of its starting directory. */
#define PROJECT_NOTE "project"

/* Binds for a launch: a cache that the policy writes to is made first if it is missing. */
bool project_bind(struct arena *arena, const struct ir *ir, const struct place *place,
		  struct policy *policy, struct failure *failure);

/* Makes the folder at this real path, and the note. On POSIX systems it follows no link. */
bool system_make_cache(struct arena *arena, const char *cache, const char *project,
		       struct failure *failure);
/* For `landstrip cache`; the build picks the system's. A missing folder has no names. */
struct strings system_folder_names(struct arena *arena, const char *path);
/* Follows no link, and leaves what it cannot remove. */
void system_remove_tree(const char *path);

#endif
