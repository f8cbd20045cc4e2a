/* The emitter for Landlock, a seccomp filter and a supervisor. */
#include <sys/prctl.h>

#include "targets/emitter.h"
#include "targets/linux/plan.h"

static const char *what_is_lacking(struct kernel *kernel, enum probe_depth depth)
{
	if (!kernel->landlock_abi)
		return "Landlock is unavailable";
	/* Trying for a listener takes a process, and only a filter above us can hold one. */
	bool doubtful = depth == PROBE_QUICK && prctl(PR_GET_SECCOMP, 0, 0, 0, 0) > 0;
	kernel->listener_taken = !(doubtful ? kernel_has_listener() : kernel->listener);
	return kernel->listener_taken ? "no seccomp listener can be had" : NULL;
}

static struct offer probe(struct arena *arena, enum probe_depth depth)
{
	struct kernel *kernel = arena_new(arena, struct kernel);
	*kernel = kernel_probe();
	if (depth == PROBE_THOROUGH)
		kernel->listener = kernel_has_listener();
	/* It is the supervisor that removes the temp folder. */
	return (struct offer){ .lacking = what_is_lacking(kernel, depth),
			       .no_temp = !kernel->listener,
			       .features = kernel };
}

static bool make_plan(struct arena *arena, struct emission *emission, struct failure *failure)
{
	const struct binding *binding = &emission->binding;
	const struct kernel *kernel = emission->offer.features;
	struct plan *plan = arena_new(arena, struct plan);
	plan_make(arena, binding->policy, *kernel, binding->options->traps, plan);
	emission->plan = plan;
	emission->gaps = plan->gaps;
	emission->summary = arena_printf(arena, "Landlock ABI %d, %s", kernel->landlock_abi,
					 plan->supervised ? "supervised" : "no supervisor");
	return plan_filter(arena, plan, binding->artifact->compiled, failure);
}

const struct emitter landlock_emitter = {
	probe,
	make_plan,
	{ "with Landlock", ANY_SYSTEM,
	  KEYS_OF_EVERY_LAUNCH | KEYS_OF_LIMITS | KEY_BIT(cache_seeds) | KEY_BIT(allow_host_ipc) |
		  KEY_BIT(guard_hard_links) | KEY_BIT(ssh_agent) | KEY_BIT(git_settings) },
};
