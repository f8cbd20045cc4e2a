#include "broker/supervisor/jobs.h"

#include <signal.h>
#include <string.h>

#include "base/linux/fd.h"
#include "broker/supervisor/reply.h"
#include "broker/supervisor/waiter.h"
#include "broker/supervisor/worker.h"

enum { MOST_JOBS = 4096, INTERRUPT = SIGURG };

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

struct jobs {
	struct job *list;
	size_t count;
};

void jobs_init(struct supervisor *supervisor)
{
	supervisor->jobs = arena_new(supervisor->lasting, struct jobs);
}

bool jobs_running(const struct supervisor *supervisor)
{
	return supervisor->jobs->list;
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
	struct job **link = &supervisor->jobs->list;
	while (*link != job)
		link = &(*link)->next;
	*link = job->next;
	supervisor->jobs->count--;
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
	reply_result(job->supervisor, job->waiter.id,
		     result == -EINTR ? interruption_of(job) : result);
	retire(job);
	return NULL;
}

/* The thread starts with the identity that this one has taken on. */
long job_start(struct call_request *request, job_fn *run, void *payload)
{
	struct supervisor *supervisor = request->supervisor;
	struct job *job = arena_new(request->arena, struct job);
	*job = (struct job){ .next = supervisor->jobs->list,
			     .supervisor = supervisor,
			     .waiter = { request->notification->id, request->tid, false },
			     .run = run,
			     .payload = payload,
			     .arena = *request->arena,
			     .held_count = request->held_count };
	memcpy(job->held, request->held, sizeof(job->held));
	if (supervisor->jobs->count == MOST_JOBS || !worker_start(&job->thread, work, job, true))
		return -EAGAIN;

	/* The job frees this memory only under the lock, which is held until the request ends. */
	*request->arena = (struct arena){ 0 };
	request->held_count = 0;
	supervisor->jobs->list = job;
	if (!supervisor->jobs->count++)
		supervisor_wake(supervisor);
	return REPLY_SENT;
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
