/* A launch under the limits keys. The build picks one implementation. */
#ifndef LANDSTRIP_CLI_LIMITS_H
#define LANDSTRIP_CLI_LIMITS_H

#include "runtime/launch.h"

/* As system_launch, for a policy that sets a limit. */
void limits_launch(struct arena *arena, const struct launch *launch, struct failure *failure);

#endif
