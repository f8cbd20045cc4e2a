#include "runtime/backend.h"

#include <string.h>

#include "base/console.h"

struct choice backend_choose(struct arena *arena, enum target_id target, const char *name,
			     enum probe_depth depth, struct emission *emission)
{
	struct choice choice = { 0 };
	for (const struct backend *row = system_backends; row->name; row++) {
		if (row->target != target || (name && strcmp(name, row->name) != 0))
			continue;
		/* A row takes over from a better one only if it is sure to work. */
		struct emission probed = emission_start(arena, row->emitter,
							choice.backend ? PROBE_THOROUGH : depth);
		if (!choice.backend || !probed.offer.lacking) {
			choice = (struct choice){ row,
						  choice.backend ? emission->offer.lacking : NULL };
			*emission = probed;
		}
		if (!probed.offer.lacking)
			break;
	}
	return choice;
}

bool backend_refuse_name(const char *name, struct failure *failure)
{
	return fail(failure, CODE_USAGE_ERROR, "--backend %s is only for Linux policies on Linux",
		    name);
}

const struct backend *backend_for_launch(struct arena *arena, const struct launch *launch,
					 struct emission *emission, struct failure *failure)
{
	const struct run_options *options = &launch->options;
	/* Only best-effort would go on without what a quick probe assumes. */
	enum probe_depth depth =
		options->enforcement == ENFORCE_BEST_EFFORT ? PROBE_THOROUGH : PROBE_QUICK;
	struct choice choice =
		backend_choose(arena, launch->artifact->target, options->backend, depth, emission);
	if (choice.fell_back)
		console_warn(
			arena_printf(arena,
				     "%s, so the %s back end is used, which reports no denial; "
				     "--backend %s omits this line",
				     choice.fell_back, choice.backend->name, choice.backend->name));
	if (!choice.backend && options->backend)
		backend_refuse_name(options->backend, failure);
	else if (!choice.backend)
		fail(failure, CODE_PLATFORM_UNSUPPORTED,
		     "the policy was compiled for another system; compile it again for this one");
	return choice.backend;
}
