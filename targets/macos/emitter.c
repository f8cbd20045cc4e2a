/* The emitter for Seatbelt. Its plan is a struct seatbelt. */
#include "targets/emitter.h"

#include <string.h>

#include "targets/macos/seatbelt.h"

static bool make_plan(struct arena *arena, struct emission *emission, struct failure *failure)
{
	struct seatbelt *seatbelt = arena_new(arena, struct seatbelt);
	if (!seatbelt_bind(arena, emission->binding.artifact, emission->binding.policy, seatbelt,
			   failure))
		return false;
	emission->plan = seatbelt;
	emission->gaps = seatbelt->gaps;
	emission->summary = arena_printf(arena, "applying a Seatbelt profile of %zu bytes",
					 strlen(seatbelt->profile));
	return true;
}

const struct emitter seatbelt_emitter = {
	NULL,
	make_plan,
	{ "on macOS", SYSTEM_MACOS,
	  KEYS_OF_EVERY_LAUNCH | KEY_BIT(cache_seeds) | KEY_BIT(mach_services) |
		  KEY_BIT(allow_trust_service) },
};
