#include "broker/supervisor/core/replay.h"

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <string.h>

#include "base/linux/fd.h"
#include "broker/supervisor/core/caller.h"

enum { RETURN_PATIENCE_MS = 1000, MOST_LOST = 1024, MOST_LOST_BYTES = 16 << 20 };

struct attempt {
	struct readings readings; /* first, since the request knows the attempt by it */
	struct attempt *next;
	struct notification notification;
	const char *place; /* what its descriptor or working directory was */
	bool lost;         /* it has ended, and `result` never arrived */
	bool abandoned;    /* its thread has gone on to other things */
	uint64_t returned; /* the id of the same call, which waits for this one to end */
	uint64_t born; /* of its thread, once it has been lost: the number may pass to another */
	long result;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t ended = PTHREAD_COND_INITIALIZER;
static struct attempt *attempts;

static struct attempt *attempt_of(const struct call_request *request)
{
	return (struct attempt *)request->readings;
}

static void discard(struct attempt *attempt)
{
	struct attempt **link = &attempts;
	while (*link != attempt)
		link = &(*link)->next;
	*link = attempt->next;
	struct arena arena = attempt->readings.arena;
	arena_free(&arena);
	pthread_cond_broadcast(&ended);
}

/* A program that repeats a call by itself may have anything in the registers that it does not use. */
static bool same_registers(const struct notification *a, const struct notification *b)
{
	const struct call *call = call_numbered(ARCH_NATIVE, a->number);
	int used = call ? call_argument_count(call) : 2;
	return a->number == b->number && a->instruction_pointer == b->instruction_pointer &&
	       !memcmp(a->args, b->args, (size_t)used * sizeof(*a->args));
}

static bool same_memory(struct call_request *request, const struct readings *readings)
{
	for (size_t i = 0; i < readings->count; i++) {
		const struct reading *then = &readings->items[i];
		void *now = arena_alloc(request->arena, then->size, 1);
		if (caller_read(request, then->address, now, then->size) ||
		    memcmp(now, then->bytes, then->size) != 0)
			return false;
	}
	return true;
}

/* The link's text is read, since a stat could hang on a file system that the call never uses. */
static const char *place_of(struct call_request *request)
{
	const struct call *call = call_numbered(ARCH_NATIVE, request->notification->number);
	int fd = call ? request_folder(request, call->fd) : AT_FDCWD;
	const char *place =
		caller_link(request, fd < 0 ? "cwd" : arena_printf(request->arena, "fd/%d", fd));
	return place ? place : "";
}

static uint64_t birth_of(const struct attempt *attempt)
{
	return proc_stat_of((pid_t)attempt->notification.tid).started;
}

/* A handler runs with its own signal blocked, and the call that it broke into is still to come. */
static bool is_in_handler(struct call_request *request)
{
	return !caller_status(request) && (request->status->blocked & request->status->caught);
}

/* Gives the lost attempt that has this call's registers, once it has ended, and drops outdated ones. */
static struct attempt *find_earlier(struct call_request *request)
{
	const struct notification *call = request->notification;
	for (struct attempt *at = attempts, *next; at; at = next) {
		next = at->next;
		if (at->notification.tid != call->tid || at->abandoned)
			continue;
		bool same = same_registers(&at->notification, call);
		bool outdated = !same && !is_in_handler(request);
		/* If we are late, the attempt is that of a newer call. */
		if (!call_is_waiting(request->supervisor, call->id))
			break;
		if (same && at->lost)
			return at;
		at->abandoned = outdated;
		if (outdated && at->lost) {
			discard(at);
		} else if (same) {
			at->returned = call->id;
			pthread_cond_wait(&ended, &lock);
			next = attempts;
		}
	}
	return NULL;
}

static struct attempt *new_attempt(const struct call_request *request, const char *place)
{
	struct arena arena = { 0 };
	struct attempt *attempt = arena_new(&arena, struct attempt);
	*attempt = (struct attempt){ .next = attempts,
				     .notification = *request->notification,
				     .place = arena_strdup(&arena, place) };
	attempt->readings.arena = arena;
	return attempts = attempt;
}

bool replay_begin(struct call_request *request, long *result)
{
	const struct supervisor *supervisor = request->supervisor;
	uint64_t id = request->notification->id;
	if (supervisor->plan->kernel.wait_flags & FILTER_WAIT_KILLABLE_RECV)
		return true;
	request->tid = (pid_t)request->notification->tid;
	const char *place = place_of(request);
	pthread_mutex_lock(&lock);
	struct attempt *earlier = find_earlier(request);
	if (earlier)
		earlier->lost = false;
	pthread_mutex_unlock(&lock);
	bool same = earlier && earlier->born == birth_of(earlier) &&
		    !strcmp(place, earlier->place) && same_memory(request, &earlier->readings);

	pthread_mutex_lock(&lock);
	/* If this call has been taken back too, the earlier result is lost once more, and so kept. */
	bool runs = !same && call_is_waiting(supervisor, id);
	*result = earlier ? earlier->result : -ESRCH;
	if (runs && earlier)
		discard(earlier);
	request->readings = (struct readings *)(runs ? new_attempt(request, place) : earlier);
	pthread_mutex_unlock(&lock);
	request->blind = NULL;
	caller_release(request);
	return runs;
}

/* After any other result, nothing has happened that a second try would repeat. */
static bool had_effect(long result)
{
	return result >= 0 || result == -EINPROGRESS || result == -EPIPE;
}

/* Those of dead threads go, and the oldest, since a program need never come back for any. */
static void forget_unwanted(void)
{
	size_t count = 0, bytes = 0;
	for (struct attempt *at = attempts, *next; at; at = next) {
		next = at->next;
		if (!at->lost)
			continue;
		for (size_t i = 0; i < at->readings.count; i++)
			bytes += at->readings.items[i].size + sizeof(struct reading);
		if (++count > MOST_LOST || bytes > MOST_LOST_BYTES ||
		    (kill((pid_t)at->notification.tid, 0) < 0 && errno == ESRCH))
			discard(at);
	}
}

/* The kernel accepts a reply, and then drops it, if it comes just as a signal wakes the caller. */
static void await_sleep(const struct supervisor *supervisor, uint64_t id, pid_t tid)
{
	while (proc_text_of(tid, "syscall").text[0] == 'r' && call_is_waiting(supervisor, id))
		sched_yield();
}

void replay_reply(struct call_request *request, uint64_t id, long result)
{
	struct attempt *attempt = attempt_of(request);
	request->readings = NULL;
	if (attempt && had_effect(result))
		await_sleep(request->supervisor, id, (pid_t)attempt->notification.tid);
	bool delivered = reply_result(request->supervisor, id, result);
	if (!attempt)
		return;
	if (!delivered && !attempt->born)
		attempt->born = birth_of(attempt);
	HOLDING(&lock);
	attempt->result = result;
	attempt->lost = !delivered && had_effect(result) && !attempt->abandoned;
	if (attempt->lost)
		forget_unwanted();
	else
		discard(attempt);
	pthread_cond_broadcast(&ended);
}

uint64_t replay_await_return(const struct call_request *request)
{
	struct attempt *attempt = attempt_of(request);
	uint64_t id = 0;
	for (int waited = 0; attempt && !id && waited < RETURN_PATIENCE_MS; waited++) {
		poll(NULL, 0, 1);
		HOLDING(&lock);
		id = attempt->returned;
		attempt->returned = 0;
	}
	return id;
}
