/*
 * The guard of git, for the calls that make, move and remove names. Each is asked after the rules
 * have allowed the call, under git_claim's claim. It has no state of its own.
 */
#ifndef LANDSTRIP_GIT_CHANGES_H
#define LANDSTRIP_GIT_CHANGES_H

#include "broker/supervisor/git/install.h"

/* Besides 0, for "go on", and a negative errno: the guard has settled the call, successfully. */
enum { GIT_SETTLED = 1 };

/* `type` is an S_IF value, and `target` is a symlink's. */
int git_check_new(struct call_request *request, struct found *at, mode_t type, const char *target);
/* This one is asked first. GIT_SETTLED lets a hook go, which the guard would not let change. */
int git_check_removal(struct call_request *request, struct found *found);
int git_link(struct call_request *request, struct found *from, struct found *to);
int git_rename(struct call_request *request, struct found *from, struct found *to);

#endif
