#include "runtime/backend.h"

const struct backend *backend_choose(struct arena *arena, enum target_id target,
				     enum probe_depth depth, struct emission *emission)
{
	const struct backend *chosen = NULL;
	for (const struct backend *row = system_backends; row->name; row++) {
		if (row->target != target)
			continue;
		struct emission probed = emission_start(arena, row->emitter, depth);
		if (!chosen || !probed.offer.lacking) {
			chosen = row;
			*emission = probed;
		}
		if (!probed.offer.lacking)
			break;
	}
	return chosen;
}

const struct backend *backend_for_launch(struct arena *arena, const struct launch *launch,
					 struct emission *emission, struct failure *failure)
{
	/* Only best-effort would go on without what a quick probe assumes. */
	enum probe_depth depth =
		launch->options.enforcement == ENFORCE_BEST_EFFORT ? PROBE_THOROUGH : PROBE_QUICK;
	const struct backend *chosen =
		backend_choose(arena, launch->artifact->target, depth, emission);
	if (!chosen)
		fail(failure, CODE_PLATFORM_UNSUPPORTED,
		     "the policy was compiled for another system; compile it again for this one");
	return chosen;
}
