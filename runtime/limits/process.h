/*
 * The reaper as a process of its own, which makes a run end at its limits. It is a subreaper above
 * the program's parent, so no confined process can cease to be its descendant, and it works though
 * the supervisor hangs.
 */
#ifndef LANDSTRIP_LIMITS_PROCESS_H
#define LANDSTRIP_LIMITS_PROCESS_H

#include "runtime/limits/tree.h"
#include "runtime/linux/supervised/run.h"

enum { STATUS_TIMED_OUT = 124 };

/* Memory that the reaper shares with the front, and with the program until that executes. */
struct reaper_notice {
	struct process_id parent; /* the program's, which is spared so that it can clean up */
	_Atomic bool left_job; /* a SIGSTOP or SIGKILL for the job's group will miss the reaper */
};

struct bounds {
	int64_t deadline;   /* or 0 */
	const char *cgroup; /* or NULL */
	struct reaper_notice *notice;
};

/* Starts the program's parent, and stays until the last descendant has gone. */
_Noreturn void limits_reap(struct run *run, int channel, struct bounds bounds);
/* For a call that failed with errno. */
bool limits_cannot_start(struct failure *failure);

#endif
