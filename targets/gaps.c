#include "targets/gaps.h"

#include "base/console.h"

void gaps_add(struct arena *arena, struct gaps *gaps, bool accepted, const char *text)
{
	*arena_push(arena, gaps->items, gaps->count) =
		(struct gap){ .text = text, .accepted = accepted };
}

void gaps_tell(struct arena *arena, struct gaps *gaps, const char *text)
{
	gaps_add(arena, gaps, true, text);
	gaps->items[gaps->count - 1].told = true;
}

bool gaps_check(const struct gaps *gaps, enum enforcement_mode mode, const char *mechanism,
		struct failure *failure)
{
	for (size_t i = 0; i < gaps->count && mode != ENFORCE_BEST_EFFORT; i++) {
		const struct gap *gap = &gaps->items[i];
		if (mode == ENFORCE_STRICT || !gap->accepted)
			return fail_setup(failure, mechanism,
					  "%s; to run without that, use --enforcement %s",
					  gap->text, gap->accepted ? "default" : "best-effort");
	}
	for (size_t i = 0; i < gaps->count; i++)
		if (mode == ENFORCE_BEST_EFFORT || gaps->items[i].told)
			console_warn(gaps->items[i].text);
	return true;
}
