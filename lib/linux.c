#include "lib/library.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/host.h"
#include "runtime/linux/confine.h"

int landstrip_landlock_abi(void)
{
	return kernel_probe().landlock_abi;
}

int landstrip_seatbelt_available(void)
{
	return 0;
}

/* It has no name, so no confined process can change it before the loader reads it. */
int library_channel(struct bytes content)
{
	int file = memfd_create("landstrip artifact", MFD_CLOEXEC);
	if (file < 0)
		return -1;
	int error = host_write(file, content.data, content.size);
	int channel = error ? -1 : fcntl(file, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	error = error ? error : errno;
	close(file);
	errno = error;
	return channel;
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
	struct bytes filter;
	plan_make(arena, bound, kernel, TRAPS_NONE, &plan);
	if (!check_no_holes(&plan, failure) ||
	    !plan_filter(arena, &plan, artifact->compiled, &filter, failure))
		return false;
	/* All memory is taken first, so that success cannot be reported as failure. */
	for (size_t i = 0; i < plan.gaps.count; i++)
		strings_add(arena, open, plan.gaps.items[i].text);
	strings_add(arena, open, NULL);

	int ruleset = landlock_ruleset(&plan, &(struct run_options){ .trap_fd = -1 }, failure);
	if (ruleset < 0)
		return false;
	bool confined = confine_thread(bound, &plan, ruleset, filter, failure) == 0;
	close(ruleset);
	return confined;
}
