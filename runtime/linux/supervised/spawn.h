/* Starts the program as the supervisor's child, so that the supervisor gets its listener. */
#ifndef LANDSTRIP_SUPERVISED_SPAWN_H
#define LANDSTRIP_SUPERVISED_SPAWN_H

#include "runtime/linux/supervised/run.h"
#include "runtime/linux/supervised/ulimits.h"

/* The user's SIGCHLD action and limits are put back. Gives the pid, or -1 and the failure. */
pid_t spawn_program(const struct run *run, const struct sigaction *child_action,
		    const struct ulimits *ulimits, int *listener, struct failure *failure);

#endif
