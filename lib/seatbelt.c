/* The emitter is pure, so this works on any host. */
#include "lib/library.h"

#include "targets/emitter.h"
#include "targets/macos/seatbelt.h"

/* A command line cannot tell of a gap, so a key that would be lost is refused. */
static bool check_keys(struct arena *arena, const struct ir *ir, struct failure *failure)
{
	struct gaps gaps = { 0 };
	coverage_add_gaps(arena, &seatbelt_emitter.coverage, ir, &gaps);
	for (size_t i = 0; i < gaps.count; i++)
		if (!gaps.items[i].accepted)
			return fail_setup(failure, "seatbelt", "%s; remove it", gaps.items[i].text);
	return true;
}

static bool make_arguments(struct landstrip_policy *policy, void *arguments)
{
	struct arena *arena = &policy->arena;
	struct failure *failure = &policy->failure;
	struct artifact artifact = { 0 };
	struct policy bound;
	return layers_lower(policy->compilation.layers, TARGET_MACOS, &artifact, failure) &&
	       check_keys(arena, &artifact.ir, failure) &&
	       target_compile(arena, &artifact, failure) &&
	       library_bind(policy, &artifact.ir, (struct run_facts){ 0 }, &bound) &&
	       seatbelt_arguments(arena, &artifact, &bound, arguments, failure);
}

const char *const *landstrip_seatbelt_arguments(struct landstrip_policy *policy)
{
	struct strings arguments = { 0 };
	return library_call(policy, make_arguments, &arguments) ? arguments.items : NULL;
}
