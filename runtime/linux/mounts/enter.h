/* The mounts back end's two entries in system_backends. */
#ifndef LANDSTRIP_LINUX_MOUNTS_ENTER_H
#define LANDSTRIP_LINUX_MOUNTS_ENTER_H

#include "runtime/backend.h"
#include "targets/linux/mounts/plan.h"

void mounts_enter(struct arena *arena, const struct launch *launch, const struct emission *emission,
		  struct failure *failure);
/* Carries on inside the namespaces that bwrap made. Returns if these words are not that call. */
void mounts_resume(struct arena *arena, char **words);

#endif
