/*
 * Git writes config.lock and renames it to config. A git outside the sandbox does so unjudged, and
 * editors run one whenever a branch appears. So the command may touch only the locks that it made.
 *
 * The supervisor's lock guards the list of those.
 */
#ifndef LANDSTRIP_GIT_LOCKS_H
#define LANDSTRIP_GIT_LOCKS_H

#include "broker/supervisor/files/change.h"

/* The act of an open that makes a lock. */
long git_create_lock(struct change *change);
/* Before a name is removed, moved or linked: 0, unless it is a lock that another git may hold. */
int git_check_lock(struct call_request *request, struct found *found);

#endif
