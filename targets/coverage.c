#include "targets/coverage.h"

/* A number is a limit, so setting one tightens though less of it is stricter. */
static bool only_opens(const struct key *key)
{
	return key->stricter == STRICTER_LESS && key->type < TYPE_PORT && !key->initial;
}

void coverage_add_gaps(struct arena *arena, const struct coverage *coverage, const struct ir *ir,
		       struct gaps *gaps)
{
	for (size_t id = 0; id < KEY_COUNT; id++) {
		const struct key *key = &policy_keys[id];
		if ((coverage->keys >> id & 1) ||
		    (key->only_on && key->only_on != coverage->system) || !ir_sets(ir, key))
			continue;
		gaps_add(arena, gaps, only_opens(key) || key->gap_is_listed,
			 arena_printf(arena, "%s has no effect %s", key->name, coverage->where));
	}
}
