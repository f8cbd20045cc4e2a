#include "targets/gaps.h"

#include "base/console.h"

void gaps_add(struct arena *arena, struct gaps *gaps, bool accepted, const char *text)
{
	*arena_push(arena, gaps->items, gaps->count) = (struct gap){ text, accepted };
}

bool gaps_check(const struct gaps *gaps, enum enforcement_mode mode, const char *mechanism,
		struct failure *failure)
{
	for (size_t i = 0; i < gaps->count; i++) {
		const struct gap *gap = &gaps->items[i];
		if (mode == ENFORCE_BEST_EFFORT)
			console_warn(gap->text);
		else if (mode == ENFORCE_STRICT || !gap->accepted)
			return fail_setup(failure, mechanism,
					  "%s; to run without that, use --enforcement %s",
					  gap->text, gap->accepted ? "default" : "best-effort");
	}
	return true;
}
