/* Apart from backend.c, so that the loader does not link the other systems' emitters. */
#include "runtime/backend.h"
#include "targets/target.h"

bool backend_preview(struct arena *arena, struct binding binding, struct emission *emission,
		     struct failure *failure)
{
	enum target_id target = binding.artifact->target;
	if (!backend_choose(arena, target, PROBE_THOROUGH, emission))
		*emission = emission_start(arena, target_of(target)->emitter, PROBE_THOROUGH);
	return emission_plan(arena, emission, binding, failure);
}
