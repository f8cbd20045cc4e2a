/*
 * Puts judged content under the names that git obeys. What is installed is always a new file with
 * the bytes that were judged, since the command may hold a descriptor or a hard link to its own.
 *
 * The supervisor's lock guards the list of paths that installed files rely on.
 */
#ifndef LANDSTRIP_GIT_INSTALL_H
#define LANDSTRIP_GIT_INSTALL_H

#include "broker/supervisor/files/change.h"
#include "policy/git/content.h"

enum { GIT_PERMISSIONS = S_IRWXU | S_IRWXG | S_IRWXO };

/* Each int is 0 or a negative errno. */

int git_deny(struct call_request *request, const struct found *found, const char *what);
/* Judges the source of a link or a rename, and has the change install a copy in its place. */
int git_install_instead(struct change *move);
/* Before a folder becomes the repository at `path`: judges all that git would obey in it. */
int git_adopt(struct call_request *request, int folder, const char *path);
/* Adopts the folder of a name that is about to be made, if that would make it a repository. */
int git_adopt_around(struct call_request *request, struct found *found);

/* Whether the command could change this name if git were not guarded. */
bool git_rules_allow(struct call_request *request, struct found *found);
int git_read_descriptor(struct arena *arena, int fd, struct bytes *content);
void git_rely_on(const struct supervisor *view, const char *path);
/* The paths at or beneath this one that an installed file relies on. */
struct strings git_relied_on(struct call_request *request, const char *path);

#endif
