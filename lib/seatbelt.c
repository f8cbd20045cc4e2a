/* The emitter is pure, so this works on any host. */
#include "lib/library.h"

#include "targets/macos/seatbelt.h"

static bool make_arguments(struct landstrip_policy *policy, void *arguments)
{
	struct arena *arena = &policy->arena;
	struct failure *failure = &policy->failure;
	struct artifact artifact = { 0 };
	struct policy bound;
	return layers_lower(policy->compilation.layers, TARGET_MACOS, &artifact, failure) &&
	       target_compile(arena, &artifact, failure) &&
	       library_bind(policy, &artifact.ir, &bound) &&
	       seatbelt_arguments(arena, &artifact, &bound, arguments, failure);
}

const char *const *landstrip_seatbelt_arguments(struct landstrip_policy *policy)
{
	struct strings arguments = { 0 };
	return library_call(policy, make_arguments, &arguments) ? arguments.items : NULL;
}
