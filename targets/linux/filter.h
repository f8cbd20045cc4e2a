/* What a Linux artifact holds compiled: the seccomp filter. */
#ifndef LANDSTRIP_TARGETS_LINUX_FILTER_H
#define LANDSTRIP_TARGETS_LINUX_FILTER_H

#include "policy/artifact.h"

bool linux_emit(struct arena *arena, struct artifact *artifact, struct failure *failure);

/* Written by filter_gen.c while building. */
extern const struct bytes linux_filter;

#endif
