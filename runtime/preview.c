/* Apart from backend.c, so that the loader does not link the other systems' emitters. */
#include "runtime/backend.h"
#include "targets/target.h"

bool backend_preview(struct arena *arena, struct binding binding, struct emission *emission,
		     struct failure *failure)
{
	enum target_id target = binding.artifact->target;
	const char *name = binding.options->backend;
	bool here = backend_choose(arena, target, name, PROBE_THOROUGH, emission).backend;
	if (!here)
		*emission = emission_start(arena, target_of(target)->emitter, PROBE_THOROUGH);
	return emission_plan(arena, emission, binding, failure) &&
	       (here || !name || backend_refuse_name(name, failure));
}
