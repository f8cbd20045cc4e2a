#include "runtime/backend.h"

#include <string.h>

enum { MOST_NAMED_GAPS = 4 };

static const struct backend *row_after(const struct backend *row)
{
	if (row == system_fallback)
		return NULL;
	return row[1].name ? row + 1 : system_fallback;
}

const struct backend *backend_choose(struct arena *arena, enum target_id target, const char *name,
				     enum probe_depth depth, struct emission *emission)
{
	const struct backend *chosen = NULL;
	for (const struct backend *row = system_backends; row; row = row_after(row)) {
		if (row->target != target || (name && strcmp(name, row->name) != 0))
			continue;
		/* A row takes over from a better one only if it is sure to work. */
		struct emission probed =
			emission_start(arena, row->emitter, chosen ? PROBE_THOROUGH : depth);
		if (!chosen || !probed.offer.lacking) {
			probed.fell_back = chosen ? emission->offer.lacking : NULL;
			chosen = row;
			*emission = probed;
		}
		if (!probed.offer.lacking)
			break;
	}
	return chosen;
}

bool backend_check_fallback(struct arena *arena, const struct backend *backend,
			    const struct emission *emission, struct failure *failure)
{
	if (!emission->fell_back || emission->binding.options->enforcement == ENFORCE_BEST_EFFORT)
		return true;
	struct text named = { .arena = arena };
	size_t lost = 0;
	for (size_t i = 0; i < emission->gaps.count; i++)
		if (emission->gaps.items[i].opens && lost++ < MOST_NAMED_GAPS)
			text_printf(&named, "; %s", emission->gaps.items[i].text);
	if (lost > MOST_NAMED_GAPS)
		text_printf(&named, "; and %zu more, which `landstrip policy validate` lists",
			    lost - MOST_NAMED_GAPS);
	return !lost || fail_setup(failure, backend->name,
				   "%s, and falling back would lose denials (--backend %s accepts "
				   "these gaps):%s",
				   emission->fell_back, backend->name, named.data + 1);
}

bool backend_refuse_name(const char *name, struct failure *failure)
{
	return fail(failure, CODE_USAGE_ERROR, "--backend %s is only for Linux policies on Linux",
		    name);
}

bool backend_check_needs(struct arena *arena, const struct launch *launch,
			 const struct backend *backend, const char *lacking,
			 struct failure *failure)
{
	const struct {
		bool needed;
		enum backend_trait trait;
		const char *who, *inability, *advice;
	} needs[] = {
		{ launch->queried, CAN_QUERY, "asking or learning",
		  "lets no call wait for an answer",
		  "leave out --ask, or learn outside any other sandbox" },
		{ launch->options.session.name, CAN_SERVE_SESSION, "a session", "has no supervisor",
		  "leave out --session" },
		{ launch->options.record, CAN_RECORD, "recording", "sees no write",
		  "leave out --record" },
	};
	for (size_t i = 0; i < COUNT_OF(needs); i++)
		if (needs[i].needed && (lacking || !(backend->traits & needs[i].trait)))
			return fail(failure, CODE_PLATFORM_UNSUPPORTED,
				    "%s needs the landlock back end and a supervisor, but %s; %s",
				    needs[i].who,
				    lacking ? lacking
					    : arena_printf(arena, "the %s back end %s",
							   backend->name, needs[i].inability),
				    needs[i].advice);
	return true;
}

const struct backend *backend_for_launch(struct arena *arena, const struct launch *launch,
					 struct emission *emission, struct failure *failure)
{
	const struct run_options *options = &launch->options;
	/* Only best-effort would go on without what a quick probe assumes. */
	enum probe_depth depth =
		options->enforcement == ENFORCE_BEST_EFFORT ? PROBE_THOROUGH : PROBE_QUICK;
	const struct backend *backend =
		backend_choose(arena, launch->artifact->target, options->backend, depth, emission);
	if (!backend && options->backend)
		backend_refuse_name(options->backend, failure);
	else if (!backend)
		fail(failure, CODE_PLATFORM_UNSUPPORTED,
		     "the policy was compiled for another system; compile it again for this one");
	return backend;
}

bool backend_can_serve(struct arena *arena, const struct launch *launch, struct failure *failure)
{
	struct emission emission;
	const struct backend *backend = backend_for_launch(arena, launch, &emission, failure);
	return backend &&
	       backend_check_needs(arena, launch, backend, emission_lacks(&emission), failure);
}
