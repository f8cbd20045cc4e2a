/* The supervisor as the program's parent: it reaps, hears the front, and says when all has ended. */
#ifndef LANDSTRIP_SUPERVISED_JOB_CONTROL_H
#define LANDSTRIP_SUPERVISED_JOB_CONTROL_H

#include "broker/supervisor/core/supervisor.h"
#include "runtime/linux/supervised/job.h"
#include "runtime/linux/supervised/leftovers.h"
#include "runtime/linux/supervised/run.h"

struct job_control {
	struct run *run;
	struct supervisor *supervisor;
	struct locked_state *state;
	struct leftovers leftovers;
	struct front_job program;
	int children; /* a signalfd for SIGCHLD */
	bool alone;   /* no child is left */
};

/* Turns the supervisor's event loop until no confined process is left. */
void job_control_run(struct job_control *control);

#endif
