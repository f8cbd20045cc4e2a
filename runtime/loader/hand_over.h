/* The steps of handing over to landstrip in which the systems differ. */
#ifndef LANDSTRIP_RUNTIME_LOADER_HAND_OVER_H
#define LANDSTRIP_RUNTIME_LOADER_HAND_OVER_H

#include "runtime/launch.h"

/* Sets *copy to a path that gives landstrip the content, or to NULL if `file` can be read again. */
bool system_copy_artifact(struct arena *arena, const char *file, struct bytes content,
			  const char **copy, struct failure *failure);
/* Ends this process as the launch's program, which is landstrip, ends. Returns only on failure. */
void system_hand_over(struct arena *arena, struct launch launch, struct failure *failure);

#endif
