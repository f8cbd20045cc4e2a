#include "targets/emitter.h"

struct emission emission_start(struct arena *arena, const struct emitter *emitter,
			       enum probe_depth depth)
{
	struct emission emission = { .emitter = emitter };
	if (emitter->probe)
		emission.offer = emitter->probe(arena, depth);
	return emission;
}

bool emission_plan(struct arena *arena, struct emission *emission, struct binding binding,
		   struct failure *failure)
{
	emission->binding = binding;
	if (!emission->emitter->plan(arena, emission, failure))
		return false;
	coverage_add_gaps(arena, &emission->emitter->coverage, binding.policy->ir, &emission->gaps);
	return true;
}
