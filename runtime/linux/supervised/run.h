/*
 * A run whose program is started as a child:  front -> [reaper ->] parent -> program.
 * The parent is the supervisor, or the init of the mounts back end, and stays until the last
 * confined process has gone. The reaper has a process of its own only under limits.
 */
#ifndef LANDSTRIP_SUPERVISED_RUN_H
#define LANDSTRIP_SUPERVISED_RUN_H

#include "runtime/launch.h"
#include "runtime/linux/supervised/spawn.h"
#include "targets/linux/plan.h"

struct run {
	struct arena *arena;
	const struct launch *launch;
	struct policy policy;
	struct plan plan;
	int ruleset; /* -1 without Landlock */
	struct program program;
	/* Starts the program's parent. Gives its pid, or -1 and the failure. */
	pid_t (*start_parent)(struct run *run, int channel, struct failure *failure);
	const char *if_parent_killed; /* the failure's message */

	struct user_signals signals;
	pid_t front;
	bool parent_spared; /* the run failed, but its parent was left to clean up */
};

/* What the limits add to a run. The loader has none, and links none of it. */
struct run_limits {
	/* In the front, in place of start_parent, which it calls in the reaper's process. */
	pid_t (*start_reaper)(struct run *run, int channel, struct failure *failure);
	/* In the sandbox's first process, before it is confined. */
	bool (*enter)(const struct run_limits *limits, struct failure *failure);
	/* In the front, if the reaper was killed. */
	void (*lost)(struct run *run, struct failure *failure);
};

static inline bool launch_enter_limits(const struct launch *launch, struct failure *failure)
{
	return !launch->limits || launch->limits->enter(launch->limits, failure);
}

/* Ends this process as the program ends. Returns only if the program has not run, or was lost. */
void run_start(struct run *run, struct failure *failure);
/* Closes what only the program needs, so that a reader sees the end of a pipe that it closes. */
void run_let_go(const struct run *run);
/* For a call that failed with errno. */
bool run_cannot_start(struct failure *failure);

/* parent.c: the landlock back end's start_parent. */
pid_t parent_start(struct run *run, int channel, struct failure *failure);

#endif
