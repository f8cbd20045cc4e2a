/* The guard of git's two steps in change_perform. Each gives 0 or a negative errno. */
#ifndef LANDSTRIP_GIT_CHANGES_H
#define LANDSTRIP_GIT_CHANGES_H

#include "broker/supervisor/files/change.h"

/*
 * Before the change is permitted: claims what the guard must see unchanged. The policy lets no
 * command write one of git's files in place or alter a hook. Where the guard has a safe way to do
 * so, it gives the change another `permit`, and perhaps another `act`.
 */
int git_prepare(struct change *change);
/* Afterwards: judges it. A move to one of git's files gets an `act` that installs a judged copy. */
int git_guard(struct change *change);

#endif
