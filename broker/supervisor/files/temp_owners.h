/*
 * Which project made each entry of /tmp and /var/tmp, for later runs and for those beside this one.
 * These temp owners are a folder that no command may write (policy/state_folder.h), with one symlink
 * for each entry. Its name is a digest of the entry's path and stamp, and its target a digest of the
 * project followed by that path. Each change is thus one call, which needs no lock, and what is
 * damaged matches nothing.
 * Entries that are symlinks themselves are listed once more in a subfolder.
 *
 * A thread that has taken on a caller's identity must lay it aside for these.
 */
#ifndef LANDSTRIP_FILES_TEMP_OWNERS_H
#define LANDSTRIP_FILES_TEMP_OWNERS_H

#include "base/linux/stamp.h"
#include "policy/policy.h"

bool temp_owners_add(struct arena *arena, const struct policy *policy, const char *path,
		     const struct stamp *stamp, bool is_link);
enum maker temp_owners_find(struct arena *arena, const struct policy *policy, const char *path,
			    const struct stamp *stamp);
/* The same, of whatever has that path now. */
enum maker temp_owners_find_now(struct arena *arena, const struct policy *policy, const char *path);
/* Does nothing while the path leads to that file. */
void temp_owners_drop(struct arena *arena, const struct policy *policy, const char *path,
		      const struct stamp *stamp);
/* The symlinks that any project has made there, and that are still in place. */
struct strings temp_owners_links(struct arena *arena, const struct policy *policy);
/* Another subfolder has a file for each project, which git/relied.c fills. Negative if it is missing. */
int temp_owners_open_git_paths(struct arena *arena, const struct policy *policy, bool make);
/* Drops the entries that others have removed. Its mean cost depends on `added` alone. */
void temp_owners_prune(const struct policy *policy, size_t added);

#endif
