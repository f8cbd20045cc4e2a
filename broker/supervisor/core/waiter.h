/* A call that is kept waiting must still let its thread take signals, and stop. */
#ifndef LANDSTRIP_SUPERVISOR_WAITER_H
#define LANDSTRIP_SUPERVISOR_WAITER_H

#include "broker/supervisor/core/supervisor.h"

struct waiter {
	uint64_t id;
	pid_t tid;
	bool signal_seen;
};
/* 0 to go on waiting, -ESRCH if the call is gone, or the reply that lets a signal in. */
long waiter_check(struct locked_state *state, struct waiter *waiter);

#endif
