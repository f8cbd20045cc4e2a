/*
 * The process that makes a run end. It is a subreaper between the front and the launcher, which is
 * an ordinary launch on any back end, so no confined process can cease to be its descendant. It
 * stays until the last has gone.
 */
#ifndef LANDSTRIP_LIMITS_REAPER_H
#define LANDSTRIP_LIMITS_REAPER_H

#include "runtime/limits/tree.h"
#include "runtime/linux/supervised/job.h"
#include "runtime/linux/supervised/run.h"

/* Memory that the launch shares with the warden, and that the program loses as it executes. */
struct start_notice {
	_Atomic bool given;
	struct process_id supervisor; /* spared, so that it can clean up; zero without one */
};

struct charge {
	const struct run *session;
	const struct start_notice *notice;
	const char *cgroup; /* or NULL */
	struct front_job launcher;
	int children; /* a signalfd for SIGCHLD */
};

void warden_run(const struct charge *charge);

#endif
