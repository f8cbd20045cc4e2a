#include "broker/supervisor/core/jobs.h"

#include <signal.h>

#include "base/linux/fd.h"
#include "broker/supervisor/core/caller.h"
#include "broker/supervisor/core/claims.h"
#include "broker/supervisor/core/identity.h"
#include "broker/supervisor/core/replay.h"
#include "broker/supervisor/core/restarts.h"

enum { INTERRUPT = SIGURG };

struct job {
	struct job *next;
	struct waiter waiter;
	pthread_t thread;
	_Atomic long interruption; /* the reply to give in place of waiting longer */
};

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

static void interrupted(int number)
{
	(void)number;
}

void jobs_init(void)
{
	struct sigaction action = { .sa_handler = interrupted };
	sigaction(INTERRUPT, &action, NULL);
}

static void mask_interruptions(int how)
{
	sigset_t set;
	sigemptyset(&set);
	sigaddset(&set, INTERRUPT);
	pthread_sigmask(how, &set, NULL);
}

static void enlist(const struct supervisor *view, struct job *job)
{
	LOCKED struct locked_state *state = supervisor_lock(view);
	job->next = state->jobs;
	state->jobs = job;
	if (!state->job_count++)
		supervisor_wake(state->supervisor);
}

static void retire(const struct supervisor *view, const struct job *job)
{
	LOCKED struct locked_state *state = supervisor_lock(view);
	struct job **link = &state->jobs;
	while (*link != job)
		link = &(*link)->next;
	*link = job->next;
	state->job_count--;
}

long job_start(struct call_request *request, job_fn *run, void *payload)
{
	const struct supervisor *view = request->supervisor;
	uint64_t id = request->notification->id;
	struct job job = { .waiter = { id, request->tid, false }, .thread = pthread_self() };
	long result = 0;
	caller_release(request);
	claims_end_turn(request);
	enlist(view, &job);
	mask_interruptions(SIG_UNBLOCK);
	do
		result = run(request, payload);
	while (result == -EINTR && !job.interruption);
	mask_interruptions(SIG_BLOCK);
	retire(view, &job);

	identity_pause(request);
	request_finish(request, result);
	replay_reply(request, id, result == -EINTR ? job.interruption : result);
	return REPLY_SENT;
}

void jobs_give_up_one(struct locked_state *state)
{
	struct job *newest = state->jobs;
	if (newest && !newest->interruption)
		newest->interruption = -EAGAIN;
}

/* The signal is sent again each tick, since it may land just before the thread blocks. */
void jobs_tick(struct locked_state *state)
{
	size_t stride = state->job_count / MOST_CHECKS_A_TICK + 1;
	size_t index = state->ticks;
	for (struct job *job = state->jobs; job; job = job->next) {
		if (!job->interruption && index++ % stride == 0)
			job->interruption = waiter_check(state, &job->waiter);
		if (job->interruption)
			pthread_kill(job->thread, INTERRUPT);
	}
}
