#include "lib/library.h"

#include <unistd.h>

#include "runtime/linux/confine.h"

int landstrip_landlock_abi(void)
{
	return kernel_probe().landlock_abi;
}

int landstrip_seatbelt_available(void)
{
	return 0;
}

static bool check_no_holes(const struct plan *plan, struct failure *failure)
{
	if (!plan->kernel.landlock_abi)
		return fail_setup(failure, "landlock", "this kernel has no Landlock");
	if (plan->holed_roots.count)
		return fail_setup(
			failure, "landlock",
			"something is denied beneath the write root %s, which kernel rules "
			"alone cannot enforce; use landstrip_spawn",
			plan->holed_roots.items[0]);
	if (plan->reads == READS_SUPERVISED)
		return fail_setup(
			failure, "landlock",
			"kernel rules alone cannot enforce these read rules; name paths in "
			"place of globs, or use landstrip_spawn");
	return true;
}

bool library_confine(struct arena *arena, const struct artifact *artifact,
		     const struct policy *bound, struct strings *open, struct failure *failure)
{
	struct kernel kernel = kernel_probe();
	kernel.listener = false;
	struct plan plan;
	plan_make(arena, bound, kernel, TRAPS_NONE, &plan);
	if (!check_no_holes(&plan, failure) ||
	    !plan_filter(arena, &plan, artifact->compiled, failure))
		return false;
	/* All memory is taken first, so that success cannot be reported as failure. */
	for (size_t i = 0; i < plan.gaps.count; i++)
		strings_add(arena, open, plan.gaps.items[i].text);
	strings_add(arena, open, NULL);

	int ruleset = landlock_ruleset(&plan, &(struct run_options){ .trap_fd = -1 }, failure);
	if (ruleset < 0)
		return false;
	bool confined = confine_thread(bound, &plan, ruleset, failure) == 0;
	close(ruleset);
	return confined;
}
