#ifndef LANDSTRIP_TARGETS_MACOS_H
#define LANDSTRIP_TARGETS_MACOS_H

#include "policy/artifact.h"

bool macos_emit(struct arena *arena, struct artifact *artifact, struct failure *failure);

#endif
