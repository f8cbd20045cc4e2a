/* Only Linux has a warden, so elsewhere a limit is a gap. */
#include "runtime/limits/limits.h"

#include <string.h>

#include "policy/keys.h"
#include "runtime/system.h"

void limits_preview(struct arena *arena, const struct ir *given, struct gaps *gaps)
{
	struct ir ir = *given;
	/* Every run on Windows has a job, which ends with the program. */
	ir.kill_on_exit = ir.kill_on_exit && system_target() != TARGET_WINDOWS;
	for (const struct key *key = policy_keys; key < policy_keys + KEY_COUNT; key++)
		if (!strncmp(key->name, "limits.", strlen("limits.")) && ir_scalar(&ir, key))
			gaps_add(arena, gaps, false,
				 arena_printf(arena, "%s is enforced only on Linux", key->name));
}

void limits_launch(struct arena *arena, const struct launch *launch, struct failure *failure)
{
	struct gaps gaps = { 0 };
	limits_preview(arena, &launch->artifact->ir, &gaps);
	if (gaps_check(&gaps, launch->options.enforcement, "limits", failure))
		system_launch(arena, launch, failure);
}
