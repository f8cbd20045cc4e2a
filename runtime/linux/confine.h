/* Applying a plan: the steps that confine the program and the supervisor. */
#ifndef LANDSTRIP_LINUX_CONFINE_H
#define LANDSTRIP_LINUX_CONFINE_H

#include "targets/linux/plan.h"

/* A Landlock ruleset descriptor for the plan, or -1 with the failure filled in. */
int landlock_ruleset(const struct plan *plan, const struct run_options *options,
		     struct failure *failure);
/*
 * Confines the calling thread: no new privileges, fewer capabilities, the ruleset (unless -1) and
 * the plan's filter. Returns the listener if the plan is supervised, otherwise 0; or -1 and the failure.
 */
int confine_thread(const struct policy *policy, const struct plan *plan, int ruleset,
		   struct failure *failure);

/* Before the program starts, so that its Landlock domain nests inside the supervisor's. */
bool confine_supervisor(const struct policy *policy, const struct plan *plan,
			struct failure *failure);

#endif
