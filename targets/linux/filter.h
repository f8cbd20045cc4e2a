/* The Linux emitter. */
#ifndef LANDSTRIP_TARGET_LINUX_H
#define LANDSTRIP_TARGET_LINUX_H

#include "base/linux/kernel.h"
#include "policy/artifact.h"

bool linux_emit(struct arena *arena, struct artifact *artifact, struct failure *failure);

/* Written by linux_filter_gen.c while building. */
extern const struct bpf_instruction linux_filter[];
extern const size_t linux_filter_length;

#endif
