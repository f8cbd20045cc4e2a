#include "broker/supervisor/core/waiter.h"

#include <signal.h>

#include "base/linux/fd.h"
#include "base/linux/proc.h"
#include "broker/supervisor/core/reply.h"
#include "broker/supervisor/core/restarts.h"

/*
 * A restart code is understood only by a thread that has a signal to take. One sent to a process
 * goes to its first thread unless that blocks it; if it is still there a tick later, nobody else
 * is going to take it.
 */
static long reply_for_shared_signal(struct locked_state *state, struct waiter *waiter,
				    const struct status *status, uint64_t signals)
{
	bool seen_before = waiter->signal_seen;
	waiter->signal_seen = signals;
	if (!signals || (status->threads > 1 && !seen_before))
		return 0;
	if (waiter->tid == status->tgid)
		return signals == 1U << (SIGCHLD - 1) && restart_was_added(status->tgid)
			       ? -EINTR
			       : -RESTART_CALL;
	struct status leader;
	return proc_status_of(&state->scratch, status->tgid, &leader) || (signals & leader.blocked)
		       ? -EINTR
		       : 0;
}

/* A stop leaves no signal pending for the other threads, yet is not complete without them. */
static bool is_asked_to_stop(struct locked_state *state, const struct waiter *waiter,
			     const struct status *status)
{
	struct status leader;
	return waiter->tid != status->tgid &&
	       !proc_status_of(&state->scratch, status->tgid, &leader) && leader.stopped;
}

/* Once we have received a call, the kernel holds back handled signals until we reply. */
long waiter_check(struct locked_state *state, struct waiter *waiter)
{
	struct status status;
	int error = proc_status_of(&state->scratch, waiter->tid, &status);
	long result = 0;
	if (!call_is_waiting(state->supervisor, waiter->id))
		result = -ESRCH;
	else if (!error &&
		 ((status.pending & ~status.blocked) || is_asked_to_stop(state, waiter, &status)))
		result = -RESTART_CALL;
	else if (!error)
		result = reply_for_shared_signal(state, waiter, &status,
						 status.shared_pending & ~status.blocked);
	arena_reset(&state->scratch);
	return result;
}
