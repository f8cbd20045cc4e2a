/* The Linux emitter. */
#ifndef LANDSTRIP_TARGET_LINUX_H
#define LANDSTRIP_TARGET_LINUX_H

#include "runtime/artifact.h"

bool linux_emit(struct arena *arena, struct artifact *artifact, struct failure *failure);

#endif
