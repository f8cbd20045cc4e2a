/*
 * Before Linux 5.19 a signal takes a call back even while we perform it, and the call then comes
 * again. So a result that could not be delivered is kept, and given to that thread's same call.
 * On later kernels none of this runs.
 *
 * A mutex of its own guards the attempts.
 */
#ifndef LANDSTRIP_CORE_REPLAY_H
#define LANDSTRIP_CORE_REPLAY_H

#include "broker/supervisor/core/request.h"

/* Begins an attempt. Returns whether the call is to be run; if not, *result is the reply. */
bool replay_begin(struct call_request *request, long *result);
/* Replies to call `id`, and ends the request's attempt. */
void replay_reply(struct call_request *request, uint64_t id, long result);
/* For a job that has lost its caller: the id of the same call if that comes again soon, or 0. */
uint64_t replay_await_return(const struct call_request *request);

#endif
