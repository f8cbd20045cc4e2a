/* Applying a plan: the steps that confine the program and the supervisor. */
#ifndef LANDSTRIP_LINUX_CONFINE_H
#define LANDSTRIP_LINUX_CONFINE_H

#include <sys/types.h>

#include "targets/linux/plan.h"

struct capabilities {
	uint64_t effective, permitted, inheritable;
};

/* Of one thread; 0 is the calling one. */
bool capabilities_get(pid_t tid, struct capabilities *sets);
bool capabilities_set(const struct capabilities *sets);

/* A Landlock ruleset descriptor for the plan, or -1 with the failure filled in. */
int landlock_ruleset(const struct plan *plan, const struct run_options *options,
		     struct failure *failure);
/*
 * Confines the calling thread: no new privileges, fewer capabilities, the ruleset (unless -1) and
 * the filter. Returns the listener if the plan is supervised, otherwise 0; or -1 and the failure.
 */
int confine_thread(const struct policy *policy, const struct plan *plan, int ruleset,
		   struct bytes filter, struct failure *failure);

/* Before the program starts, so that its Landlock domain nests inside the supervisor's. */
bool confine_supervisor(const struct policy *policy, const struct plan *plan,
			struct failure *failure);
/* Leaves the calling thread able to make sockets beneath this folder alone. */
bool confine_binding(int folder);

#endif
