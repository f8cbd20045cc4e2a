/* For `run --session`. Only Linux has sessions, and any other build refuses. */
#ifndef LANDSTRIP_SESSION_JOIN_H
#define LANDSTRIP_SESSION_JOIN_H

#include "runtime/launch.h"

/* Starts the session if need be, and makes the launch one of its runs. */
bool session_join(struct arena *arena, struct launch *launch, struct failure *failure);

#endif
