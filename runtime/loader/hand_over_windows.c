#include "runtime/loader/plain.h"

/* Windows gives a descriptor no path, so landstrip reads the artifact by its own name. */
bool system_copy_artifact(struct arena *arena, const char *file, struct bytes content,
			  const char **copy, struct failure *failure)
{
	(void)arena, (void)file, (void)content, (void)failure;
	*copy = NULL;
	return true;
}

void system_hand_over(struct arena *arena, struct launch launch, struct failure *failure)
{
	if (launch.options.trap_fd >= 0)
		*arena_push(arena, launch.options.inherit, launch.options.inherit_count) =
			launch.options.trap_fd;
	system_launch_unconfined(arena, &launch, failure);
}
