/* The supervisor's half of job control: the program gets the front's signals, and they stop together. */
#ifndef LANDSTRIP_SUPERVISED_JOB_CONTROL_H
#define LANDSTRIP_SUPERVISED_JOB_CONTROL_H

#include "broker/supervisor/supervisor.h"
#include "runtime/linux/supervised/leftovers.h"
#include "runtime/linux/supervised/session.h"

struct job_control {
	struct session *session;
	struct supervisor *supervisor;
	struct leftovers leftovers;
	pid_t program; /* 0 once it has ended */
	int channel;   /* to the front; -1 once it has gone */
	int children;  /* a signalfd for SIGCHLD */
	bool alone;    /* no child is left */
	bool program_stopped;
	bool front_resumed; /* and the SIGCONT that did it has yet to come */
	int front_stops;    /* those that the front has been told of, and has not come out of */
};

/* Turns the supervisor's event loop until no confined process is left. */
void job_control_run(struct job_control *control);

#endif
