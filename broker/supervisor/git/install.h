/*
 * Puts judged content under the names that git obeys. What is installed is always a new file with
 * the bytes that were judged, since the command may hold a descriptor or a hard link to its own.
 */
#ifndef LANDSTRIP_GIT_INSTALL_H
#define LANDSTRIP_GIT_INSTALL_H

#include "broker/supervisor/files/change.h"
#include "policy/git/content.h"

enum { GIT_PERMISSIONS = S_IRWXU | S_IRWXG | S_IRWXO };

/* Each int is 0 or a negative errno. */

int git_deny(struct call_request *request, const struct found *found, const char *what);
/* Denies the call for each of the judgement's denials that the host has not approved. */
int git_deny_all(struct call_request *request, const struct found *found,
		 const struct git_judgement *judgement, bool may_ask);
/* Before a config is installed in that folder: see policy/git/remotes.h. */
int git_note_remotes(struct arena *arena, const struct policy *policy, int folder,
		     const struct git_change *change);
/* Judges the source of a link or a rename, and has the change install a copy in its place. */
int git_install_instead(struct change *move);
/* Before the change makes a folder the repository at `path`: judges all that it holds. */
int git_adopt(struct change *change, const struct found *folder, const char *path);
/* The same for a folder that keeps its name, and is to lie directly in a repository. */
int git_adopt_part(struct change *change, const struct found *folder, const char *path);
/* Adopts the folder of a name that is about to be made, if that would make it a repository. */
int git_adopt_around(struct change *change, struct found *found);
/* Once nothing else refuses the change: puts copies in the place of adopted files that need it. */
int git_finish_adopting(struct change *change);
/* Keeps refused content beside the file, under a name that git ignores. Gives that path, or NULL. */
const char *git_keep_refused(struct call_request *request, const struct found *file,
			     struct bytes content);

/* False too if the file system will not tell. */
bool git_has_writer(const struct call_request *request, int object);
/* Whether the command could change this name if git were not guarded. */
bool git_rules_allow(struct call_request *request, struct found *found);
/* `object` is an O_PATH descriptor. What is no regular file is denied as `blamed`. */
int git_read_object(struct call_request *request, int object, const struct found *blamed,
		    enum git_part part, struct bytes *content);
int git_read_descriptor(struct arena *arena, int fd, enum git_part part, struct bytes *content);

#endif
