/* Takes the place of the mounts back end in the loader, and on macOS and Windows. */
#include "runtime/backend.h"

const struct backend *const system_fallback = NULL;

void system_resume(struct arena *arena, char **words)
{
	(void)arena;
	(void)words;
}
