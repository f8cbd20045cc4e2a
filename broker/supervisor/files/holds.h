/*
 * A host that judges a path and then uses it with its own rights holds it meanwhile, so that no run
 * of a session can make it lead elsewhere.
 *
 * Each path has two bytes in the lock space of the home folder, one for hosts and one for
 * supervisors. Each side locks its own byte and then looks at the other's, so at most one goes on.
 */
#ifndef LANDSTRIP_FILES_HOLDS_H
#define LANDSTRIP_FILES_HOLDS_H

#include "broker/supervisor/files/change.h"

/* For a host: holds each name that the path goes through, until this process ends. */
bool holds_take(struct arena *arena, struct place place, const char *path, struct failure *failure);

/* For a supervisor, before the first call. */
void holds_watch(const struct policy *policy);
/* Gives 0, or -EBUSY if the change would divert a path that stays held. */
int holds_enter(struct change *change);
/* Follows each change, whether or not it came as far as holds_enter. */
void holds_leave(const struct change *change);

#endif
