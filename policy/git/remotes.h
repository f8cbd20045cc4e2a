/*
 * The remotes that are the user's. A command may add a remote, and a later run must not take that
 * for a place to which the user's key may go. So the guard of git leaves a note of each.
 */
#ifndef LANDSTRIP_POLICY_GIT_REMOTES_H
#define LANDSTRIP_POLICY_GIT_REMOTES_H

#include "policy/git/content.h"

/* The empty files to make before a config or a .git file is installed in the folder with that inode. */
struct strings git_remote_notes(struct arena *arena, const struct policy *policy, uint64_t inode,
				const struct git_change *change);
/* From https://host/path, ssh://git@host:22/path or git@host:path. NULL for another host. */
const char *git_remote_path(struct arena *arena, const char *address, const char *host);
/* The paths of the project's remotes at a host, as "owner/name". It warns of those left out. */
struct strings git_own_remotes(struct arena *arena, const struct place *place, const char *host,
			       struct strings *warnings);

#endif
