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
	return emission->emitter->plan(arena, emission, failure);
}
