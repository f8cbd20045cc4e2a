/* Only Linux keeps limits. No other emitter declares their keys, so each is a gap of its plan. */
#include "runtime/limits/limits.h"

void limits_preview(struct arena *arena, const struct ir *given, struct gaps *gaps)
{
	(void)arena;
	(void)given;
	(void)gaps;
}

void limits_launch(struct arena *arena, const struct launch *launch, struct failure *failure)
{
	system_launch(arena, launch, failure);
}
