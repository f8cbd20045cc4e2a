/* The emitter is pure, so this works on any host. */
#include "lib/library.h"

#include "targets/macos/seatbelt.h"

static bool make_arguments(struct landstrip_policy *policy, void *arguments)
{
	struct arena *arena = &policy->arena;
	struct failure *failure = &policy->failure;
	struct artifact artifact = { 0 };
	struct policy bound;
	struct emission emission = { .emitter = &seatbelt_emitter };
	if (!layers_lower(policy->compilation.layers, TARGET_MACOS, &artifact, failure) ||
	    !target_compile(arena, &artifact, failure) ||
	    !library_bind(policy, &artifact.ir, (struct run_facts){ 0 }, &bound) ||
	    !emission_plan(arena, &emission, (struct binding){ &artifact, &bound, NULL }, failure))
		return false;
	/* A command line cannot tell of a gap, so a key that would be lost is refused. */
	for (size_t i = 0; i < emission.gaps.count; i++)
		if (!emission.gaps.items[i].accepted)
			return fail_setup(failure, "seatbelt", "%s; remove it",
					  emission.gaps.items[i].text);
	*(struct strings *)arguments = seatbelt_arguments(arena, emission.plan);
	return true;
}

const char *const *landstrip_seatbelt_arguments(struct landstrip_policy *policy)
{
	struct strings arguments = { 0 };
	return library_call(policy, make_arguments, &arguments) ? arguments.items : NULL;
}
