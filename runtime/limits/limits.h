/* A launch under the limits keys. The build picks one implementation. */
#ifndef LANDSTRIP_LIMITS_LIMITS_H
#define LANDSTRIP_LIMITS_LIMITS_H

#include "runtime/launch.h"
#include "targets/gaps.h"

/* Adds the gaps that a launch on this machine would name. It changes nothing. */
void limits_preview(struct arena *arena, const struct ir *given, struct gaps *gaps);
/* As system_launch, for a policy that sets a limit. */
void limits_launch(struct arena *arena, const struct launch *launch, struct failure *failure);

#endif
