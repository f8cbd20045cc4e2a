/* The confinement steps that the launcher and the supervisor need besides those of plan.h. */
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

/* landlock_ruleset in two steps. */
int ruleset_create(const struct plan *plan, struct failure *failure);
bool ruleset_fill(int ruleset, const struct plan *plan, const struct run_options *options,
		  struct failure *failure);
/* confine_thread in two steps. */
int confine_calls(const struct policy *policy, const struct plan *plan, struct bytes filter,
		  struct failure *failure);
bool confine_paths(int ruleset, struct failure *failure);

/* Before the program starts, so that its Landlock domain nests inside the supervisor's. */
bool confine_supervisor(const struct policy *policy, const struct plan *plan,
			struct failure *failure);
/* Leaves the calling thread able to make sockets beneath this folder alone. */
bool confine_binding(int folder);

#endif
