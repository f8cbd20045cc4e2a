/* Calls that may block run in threads of their own, so that they hold up no other. */
#include <signal.h>
#include <string.h>

#include "broker/supervisor/supervisor.h"

enum { MOST_JOBS = 4096, STACK_SIZE = 256 * 1024, INTERRUPT = SIGURG };

struct job {
	struct job *next;
	struct supervisor *supervisor;
	struct waiter waiter;
	pthread_t thread;
	job_fn *run;
	void *payload;
	struct arena arena; /* holds the job itself */
	int held[MOST_HELD];
	size_t held_count;
	long interruption; /* the reply to give in place of waiting longer */
};

bool start_thread(pthread_t *thread, void *(*run)(void *), void *payload, bool detached)
{
	pthread_attr_t attributes;
	if (pthread_attr_init(&attributes))
		return false;
	pthread_attr_setstacksize(&attributes, STACK_SIZE);
	if (detached)
		pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
	errno = pthread_create(thread, &attributes, run, payload);
	pthread_attr_destroy(&attributes);
	return !errno;
}

/*
 * A restart code is understood only by a thread that has a signal to take. One sent to a process
 * goes to its first thread unless that blocks it; if it is still there a tick later, nobody else
 * is going to take it.
 */
static long reply_for_shared_signal(struct supervisor *supervisor, struct waiter *waiter,
				    const struct status *status, uint64_t signals)
{
	bool seen_before = waiter->signal_seen;
	waiter->signal_seen = signals;
	if (!signals || (status->threads > 1 && !seen_before))
		return 0;
	if (waiter->tid == status->tgid)
		return -RESTART_CALL;
	struct status leader;
	return status_of(&supervisor->scratch, status->tgid, &leader) || (signals & leader.blocked)
		       ? -EINTR
		       : 0;
}

/* A stop leaves no signal pending for the other threads, yet is not complete without them. */
static bool is_asked_to_stop(struct supervisor *supervisor, const struct waiter *waiter,
			     const struct status *status)
{
	struct status leader;
	return waiter->tid != status->tgid &&
	       !status_of(&supervisor->scratch, status->tgid, &leader) && leader.stopped;
}

/* Once we have received a call, the kernel holds back handled signals until we reply. */
long waiter_check(struct supervisor *supervisor, struct waiter *waiter)
{
	struct status status;
	int error = status_of(&supervisor->scratch, waiter->tid, &status);
	long result = 0;
	if (!still_waiting(supervisor, waiter->id))
		result = -ESRCH;
	else if (!error && ((status.pending & ~status.blocked) ||
			    is_asked_to_stop(supervisor, waiter, &status)))
		result = -RESTART_CALL;
	else if (!error)
		result = reply_for_shared_signal(supervisor, waiter, &status,
						 status.shared_pending & ~status.blocked);
	arena_reset(&supervisor->scratch);
	return result;
}

static void interrupted(int number)
{
	(void)number;
}

static void accept_interruptions(void)
{
	struct sigaction action = { .sa_handler = interrupted };
	sigset_t set;
	sigaction(INTERRUPT, &action, NULL);
	sigemptyset(&set);
	sigaddset(&set, INTERRUPT);
	pthread_sigmask(SIG_UNBLOCK, &set, NULL);
}

static long interruption_of(struct job *job)
{
	pthread_mutex_lock(&job->supervisor->lock);
	long interruption = job->interruption;
	pthread_mutex_unlock(&job->supervisor->lock);
	return interruption;
}

static void retire(struct job *job)
{
	struct supervisor *supervisor = job->supervisor;
	pthread_mutex_lock(&supervisor->lock);
	struct job **link = &supervisor->jobs;
	while (*link != job)
		link = &(*link)->next;
	*link = job->next;
	supervisor->job_count--;
	pthread_mutex_unlock(&supervisor->lock);

	struct arena arena = job->arena;
	arena_free(&arena);
}

static void *work(void *payload)
{
	struct job *job = payload;
	long result = 0;
	accept_interruptions();
	do
		result = job->run(job->supervisor, job->waiter.id, job->payload);
	while (result == -EINTR && !interruption_of(job));

	while (job->held_count)
		close(job->held[--job->held_count]);
	reply(job->supervisor, job->waiter.id, result == -EINTR ? interruption_of(job) : result);
	retire(job);
	return NULL;
}

/* The thread starts with the identity that this one has taken on. */
long job_start(struct request *request, job_fn *run, void *payload)
{
	struct supervisor *supervisor = request->supervisor;
	struct job *job = arena_new(request->arena, struct job);
	*job = (struct job){ .next = supervisor->jobs,
			     .supervisor = supervisor,
			     .waiter = { request->notification->id, request->caller->tid, false },
			     .run = run,
			     .payload = payload,
			     .arena = *request->arena,
			     .held_count = request->held_count };
	memcpy(job->held, request->held, sizeof(job->held));
	if (supervisor->job_count == MOST_JOBS || !start_thread(&job->thread, work, job, true))
		return -EAGAIN;

	/* The job frees this memory only under the lock, which is held until the request ends. */
	*request->arena = (struct arena){ 0 };
	request->held_count = 0;
	supervisor->jobs = job;
	if (!supervisor->job_count++)
		supervisor_wake(supervisor);
	return REPLY_SENT;
}

/* The signal is sent again each tick, since it may land just before the thread blocks. */
void jobs_tick(struct supervisor *supervisor)
{
	size_t stride = supervisor->job_count / MOST_CHECKS_A_TICK + 1;
	size_t index = supervisor->ticks;
	for (struct job *job = supervisor->jobs; job; job = job->next) {
		if (!job->interruption && index++ % stride == 0)
			job->interruption = waiter_check(supervisor, &job->waiter);
		if (job->interruption)
			pthread_kill(job->thread, INTERRUPT);
	}
}
