#include "broker/supervisor/core/pool.h"

#include <poll.h>
#include <sched.h>
#include <semaphore.h>
#include <sys/resource.h>

#include "base/linux/fd.h"
#include "broker/supervisor/core/dispatch.h"
#include "broker/supervisor/core/replay.h"
#include "broker/supervisor/reports/queries.h"

enum {
	/* The kernel wakes every receiver for each call, so more would only slow it. */
	MOST_RECEIVING = 3,
	RESERVED = 2,
	MOST_RESTING = 4,
	/* More calls than this at work are mostly waiting for each other, unless they hang. */
	MOST_AT_WORK = 8,
	MOST_THREADS = 4096,
	/* Under a limit on processes as low as this, a program may well reach it. */
	FEW_PROCESSES = 1024,
	/* After so many calls of which none met another, the callers are taken to be one. */
	LONE_CALLS = 64,
	/* After so many of those from one thread, the next is taken to be that thread's too. */
	STREAK = 8,
};

struct pool {
	/* Each thread is counted as one of these. A coming one is awake, and has no task yet. */
	size_t resting, coming, receiving, busy;
	sem_t wakeups;
	unsigned lone_calls; /* in a row, up to LONE_CALLS */
	unsigned streak;     /* in a row from `last_caller`, up to STREAK */
	uint32_t last_caller;
	bool started_any;
	bool crowded;  /* a thread was wanted, and held back until the next tick */
	bool progress; /* a call has ended since the last tick */
};

enum task { RECEIVE, RUN_SETTLED, REST, LEAVE };

static void *serve(void *shared);

static bool add_resting_thread(struct locked_state *state)
{
	bool started = worker_start(NULL, serve, state->supervisor);
	state->pool->resting += started;
	state->pool->started_any |= started;
	return started;
}

bool pool_reserve(const struct supervisor *supervisor)
{
	LOCKED struct locked_state *state = supervisor_lock(supervisor);
	struct pool *pool = state->pool = arena_new(state->lasting, struct pool);
	struct rlimit limit;
	bool scarce = !getrlimit(RLIMIT_NPROC, &limit) && limit.rlim_max <= FEW_PROCESSES;
	sem_init(&pool->wakeups, 0, 0);
	while (scarce && add_resting_thread(state) && pool->resting < RESERVED)
		continue;
	return !scarce || pool->started_any;
}

static void wake_thread(struct locked_state *state)
{
	struct pool *pool = state->pool;
	if (!pool->resting && (pool->busy >= MOST_THREADS || !add_resting_thread(state)))
		return;
	pool->resting--;
	pool->coming++;
	sem_post(&pool->wakeups);
}

static bool is_short(const struct locked_state *state)
{
	const struct pool *pool = state->pool;
	return !pool->coming && (!pool->receiving || queries_any_settled(state));
}

/* A thread that waits for a call can make no other, and waking a second receiver costs a quarter. */
static bool serves_one_thread(const struct locked_state *state)
{
	const struct pool *pool = state->pool;
	return pool->streak == STREAK && pool->lone_calls == LONE_CALLS && !state->job_count;
}

void pool_staff(struct locked_state *state)
{
	struct pool *pool = state->pool;
	if (!state->dispatching || !is_short(state))
		return;
	size_t most = serves_one_thread(state) && !queries_any_settled(state) ? 1 : MOST_AT_WORK;
	if (pool->busy - state->job_count < most) {
		wake_thread(state);
	} else if (!pool->crowded) {
		pool->crowded = true;
		supervisor_wake(state->supervisor);
	}
}

bool pool_wants_ticks(const struct locked_state *state)
{
	return state->pool->crowded || !state->pool->started_any;
}

void pool_tick(struct locked_state *state)
{
	struct pool *pool = state->pool;
	if (!pool->started_any)
		add_resting_thread(state);
	if (pool->crowded && !pool->progress && is_short(state))
		wake_thread(state);
	pool->crowded = is_short(state) && pool->busy;
	pool->progress = false;
}

/*
 * A lone caller is served soonest on its own processor. With several, that would draw them all onto
 * one. Before Linux 6.6 there is no such choice.
 */
static void count_lone_calls(struct locked_state *state, unsigned count)
{
	struct pool *pool = state->pool;
	bool lone = count >= LONE_CALLS;
	if (lone != (pool->lone_calls == LONE_CALLS))
		fd_control(state->supervisor->listener, NOTIF_SET_FLAGS,
			   lone ? (void *)NOTIF_SYNC_WAKE_UP : NULL);
	pool->lone_calls = lone ? LONE_CALLS : count;
}

void pool_open(struct locked_state *state)
{
	state->dispatching = true;
	dispatch_prepare(state);
	count_lone_calls(state, LONE_CALLS);
	pool_staff(state);
	if (!state->pool->started_any)
		supervisor_fail(state->supervisor, "start a thread", errno);
}

static short listener_events(const struct supervisor *supervisor)
{
	struct pollfd listener = { .fd = supervisor->listener, .events = POLLIN };
	poll(&listener, 1, 0);
	return listener.revents;
}

bool pool_is_stuck(const struct locked_state *state)
{
	const struct pool *pool = state->pool;
	return !pool->coming && !pool->receiving && pool->busy == state->job_count &&
	       (listener_events(state->supervisor) & POLLIN);
}

bool pool_is_busy(const struct locked_state *state)
{
	return state->pool->busy;
}

static void become_busy(struct locked_state *state, struct supervisor *view)
{
	state->pool->busy++;
	view->chrooted = state->supervisor->chrooted;
	pool_staff(state);
}

/* Takes the thread off the count that it was `among`, and puts it on that of its next task. */
static enum task next_task(struct supervisor *view, size_t *among, struct call_query **query)
{
	LOCKED struct locked_state *state = supervisor_lock(view);
	struct pool *pool = state->pool;
	--*among;
	pool->progress |= among == &pool->busy;
	if ((*query = queries_take_settled(state))) {
		become_busy(state, view);
		return RUN_SETTLED;
	}
	if (pool->receiving < (serves_one_thread(state) ? 1 : MOST_RECEIVING)) {
		pool->receiving++;
		return RECEIVE;
	}
	if (pool->resting >= MOST_RESTING)
		return LEAVE;
	pool->resting++;
	return REST;
}

static void receive(struct supervisor *view, struct notification *notification)
{
	for (long error; (error = fd_control(view->listener, NOTIF_RECV, notification));) {
		if (error != -ENOENT && error != -EINTR)
			supervisor_fail(view, "receive the program's calls", (int)-error);
		/* No caller is left, and the event loop may long wait for a reader of stderr. */
		if (listener_events(view) & POLLHUP)
			pause();
	}
	LOCKED struct locked_state *state = supervisor_lock(view);
	struct pool *pool = state->pool;
	count_lone_calls(state, pool->busy > state->job_count ? 0 : pool->lone_calls + 1);
	pool->streak =
		notification->tid != pool->last_caller ? 0 : pool->streak + (pool->streak < STREAK);
	pool->last_caller = notification->tid;
	pool->receiving--;
	become_busy(state, view);
}

static void rest(struct pool *pool)
{
	while (sem_wait(&pool->wakeups) < 0)
		continue;
}

/*
 * The reply usually puts the caller in this thread's place on the processor. So the thread signs up
 * for its next task first, or it would still count as busy when that caller's next call comes.
 */
static void work(struct supervisor *view, struct pool *pool)
{
	struct arena scratch = { 0 };
	struct call_query *query = NULL;
	enum task task = next_task(view, &pool->coming, &query);
	while (task != LEAVE) {
		if (task == REST) {
			rest(pool);
			task = next_task(view, &pool->coming, &query);
			continue;
		}
		struct notification notification = { 0 };
		struct call_request request = { .supervisor = view,
						.notification = &notification,
						.arena = &scratch };
		if (task == RECEIVE)
			receive(view, &notification);
		else
			queries_resume(query, &request);
		uint64_t id = request.notification->id;
		long result = 0;
		if (replay_begin(&request, &result))
			result = dispatch_call(&request);
		if (request.query)
			queries_finish(&request);
		arena_reset(&scratch);
		task = next_task(view, &pool->busy, &query);
		replay_reply(&request, id, result);
	}
	arena_free(&scratch);
}

static void *serve(void *shared)
{
	const struct supervisor *supervisor = shared;
	struct locked_state *state = supervisor_lock(supervisor);
	struct pool *pool = state->pool;
	supervisor_unlock(&state);
	struct arena arena = { 0 };
	rest(pool);
	/* Threads would otherwise share one umask. Where this is refused, calls take turns. */
	if (unshare(CLONE_FS) < 0 && supervisor->private_umasks)
		supervisor_fail(supervisor, "give a thread a umask of its own", errno);
	work(supervisor_view(&arena, supervisor), pool);
	arena_free(&arena);
	return NULL;
}
