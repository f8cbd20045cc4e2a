/*
 * One supervised run is three processes. The front is the one that the user started: it passes
 * signals on and ends as the program does. The supervisor, its child, is the program's parent and
 * stays until the last confined process has gone.
 */
#ifndef LANDSTRIP_SUPERVISED_RUN_H
#define LANDSTRIP_SUPERVISED_RUN_H

#include <signal.h>
#include <sys/types.h>

#include "runtime/launch.h"
#include "targets/linux/plan.h"

struct run {
	struct arena *arena;
	const struct launch *launch;
	struct policy policy;
	struct plan plan;
	struct bytes filter;
	int ruleset; /* -1 without Landlock */
	char **envp, **shell_argv;
	sigset_t signal_mask; /* as the user had it */
	pid_t front;
	/* Starts the program's parent; NULL starts the supervisor. Gives its pid, or -1. */
	pid_t (*start_parent)(struct run *run, int channel, struct failure *failure);
};

/* Confines this process and executes the program; returns only on failure. */
void run_exec(const struct run *run, int *listener, struct failure *failure);
/* Returns only if the program has not run, or the supervisor has been lost. */
void front_run(struct run *run, struct failure *failure);

#endif
