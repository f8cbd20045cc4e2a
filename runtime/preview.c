/* Apart from backend.c, so that the loader does not link the other systems' emitters. */
#include "runtime/backend.h"
#include "targets/target.h"

bool backend_preview(struct arena *arena, struct binding binding, struct emission *emission,
		     struct failure *failure)
{
	enum target_id target = binding.artifact->target;
	const char *name = binding.options->backend;
	const struct backend *here = backend_choose(arena, target, name, PROBE_THOROUGH, emission);
	if (!here)
		*emission = emission_start(arena, target_of(target)->emitter, PROBE_THOROUGH);
	emission->describer =
		here && here->describer ? here->describer : target_of(target)->describer;
	if (!emission_plan(arena, emission, binding, failure))
		return false;
	struct failure refusal;
	if (here && !backend_check_fallback(arena, here, emission, &refusal))
		gaps_add(arena, &emission->gaps, false,
			 arena_printf(arena, "a launch is refused: %s", refusal.message));
	return here || !name || backend_refuse_name(name, failure);
}
