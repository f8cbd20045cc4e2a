/* The mounts back end's entry in system_backends. */
#ifndef LANDSTRIP_LINUX_MOUNTS_ENTER_H
#define LANDSTRIP_LINUX_MOUNTS_ENTER_H

#include "runtime/backend.h"
#include "targets/linux/mounts/plan.h"

void mounts_enter(struct arena *arena, const struct launch *launch, const struct emission *emission,
		  struct failure *failure);

#endif
