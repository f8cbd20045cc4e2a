/*
 * Before Linux 7.4, a signal whose handler lacks SA_RESTART fails a call that we have not yet
 * received, though no program expects EINTR from mkdir. SIGCHLD comes unasked and often, so its
 * handler is given that flag. A call that really waits, such as read, then restarts too, and Perl or
 * Python would not run the handler's code until it ended. A thread looks for those (interrupt.h).
 *
 * A mutex of its own guards the list of processes.
 */
#ifndef LANDSTRIP_SUPERVISOR_RESTARTS_H
#define LANDSTRIP_SUPERVISOR_RESTARTS_H

#include "broker/supervisor/core/request.h"

long handle_sigaction(struct call_request *request);
long handle_sigaltstack(struct call_request *request);
/* Whether this process's handler has SA_RESTART only because we added it. */
bool restart_was_added(pid_t pid);

#endif
