#include "broker/supervisor/core/jobs.h"

#include <signal.h>

#include "base/linux/fd.h"
#include "broker/supervisor/core/caller.h"
#include "broker/supervisor/core/claims.h"
#include "broker/supervisor/core/replay.h"
#include "broker/supervisor/core/reply.h"
#include "broker/supervisor/core/waiter.h"

enum { INTERRUPT = SIGURG };

struct job {
	struct job *next;
	struct waiter waiter;
	pthread_t thread;
	long interruption; /* the reply to give in place of waiting longer */
};

struct jobs {
	struct job *list;
	size_t count;
};

static void interrupted(int number)
{
	(void)number;
}

void jobs_init(struct supervisor *supervisor)
{
	struct sigaction action = { .sa_handler = interrupted };
	sigaction(INTERRUPT, &action, NULL);
	supervisor->jobs = arena_new(supervisor->lasting, struct jobs);
}

size_t jobs_count(const struct supervisor *supervisor)
{
	return supervisor->jobs->count;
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
	LOCKED struct supervisor *supervisor = supervisor_lock(view);
	job->next = supervisor->jobs->list;
	supervisor->jobs->list = job;
	if (!supervisor->jobs->count++)
		supervisor_wake(supervisor);
}

static long interruption_of(const struct supervisor *view, const struct job *job)
{
	LOCKED struct supervisor *supervisor = supervisor_lock(view);
	(void)supervisor;
	return job->interruption;
}

static void retire(const struct supervisor *view, const struct job *job)
{
	LOCKED struct supervisor *supervisor = supervisor_lock(view);
	struct job **link = &supervisor->jobs->list;
	while (*link != job)
		link = &(*link)->next;
	*link = job->next;
	supervisor->jobs->count--;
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
		result = run(view, id, payload);
	while (result == -EINTR && !interruption_of(view, &job));
	mask_interruptions(SIG_BLOCK);
	retire(view, &job);

	request_close_held(request);
	replay_reply(request, id, result == -EINTR ? job.interruption : result);
	return REPLY_SENT;
}

void jobs_give_up_one(struct supervisor *supervisor)
{
	struct job *newest = supervisor->jobs->list;
	if (newest && !newest->interruption)
		newest->interruption = -EAGAIN;
}

/* The signal is sent again each tick, since it may land just before the thread blocks. */
void jobs_tick(struct supervisor *supervisor)
{
	size_t stride = supervisor->jobs->count / MOST_CHECKS_A_TICK + 1;
	size_t index = supervisor->ticks;
	for (struct job *job = supervisor->jobs->list; job; job = job->next) {
		if (!job->interruption && index++ % stride == 0)
			job->interruption = waiter_check(supervisor, &job->waiter);
		if (job->interruption)
			pthread_kill(job->thread, INTERRUPT);
	}
}
