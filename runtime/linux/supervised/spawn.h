/* Starts the program as the supervisor's child, so that the supervisor gets its listener. */
#ifndef LANDSTRIP_SUPERVISED_SPAWN_H
#define LANDSTRIP_SUPERVISED_SPAWN_H

#include "runtime/linux/supervised/session.h"

/* `child_action` is the user's, for SIGCHLD. Gives the program's pid, or -1 and the failure. */
pid_t spawn_program(const struct session *session, const struct sigaction *child_action,
		    int *listener, struct failure *failure);

#endif
