/* Only on Linux does a launch pass through another program. */
#include "runtime/launch.h"

void system_resume(struct arena *arena, char **words)
{
	(void)arena;
	(void)words;
}
