#include "broker/supervisor/events.h"

#include <string.h>
#include <sys/eventfd.h>
#include <time.h>

#include "base/linux/fd.h"
#include "broker/supervisor/dispatch.h"
#include "broker/supervisor/jobs.h"
#include "broker/supervisor/owned.h"
#include "broker/supervisor/queries.h"
#include "broker/supervisor/traps.h"

enum { NANOSECONDS_A_MS = 1000000 };
enum watch { WAKE = EVENTS_OTHERS, HOST, FIRST_CALL, WATCH_COUNT };

struct events {
	bool dispatching;
	int64_t next_tick;
	int timeout; /* how long the loop may sleep */
};

bool events_prepare(struct supervisor *supervisor)
{
	supervisor->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	supervisor->wake = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	return supervisor->wake >= 0;
}

void events_begin(struct supervisor *supervisor)
{
	supervisor->events = arena_new(supervisor->lasting, struct events);
	owned_init(supervisor);
	traps_init(supervisor);
	queries_init(supervisor);
	jobs_init(supervisor);
	pthread_mutex_lock(&supervisor->lock);
}

static int64_t now_ms(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return (int64_t)now.tv_sec * 1000 + now.tv_nsec / NANOSECONDS_A_MS;
}

bool events_tick(struct supervisor *supervisor, bool wanted)
{
	struct events *events = supervisor->events;
	events->timeout = -1;
	if (!wanted && !jobs_running(supervisor) && !queries_waiting(supervisor))
		return false;
	int64_t now = now_ms();
	bool due = now >= events->next_tick;
	if (due) {
		events->next_tick = now + TICK_MS;
		supervisor->ticks++;
		jobs_tick(supervisor);
		queries_tick(supervisor);
		dispatch_settled(supervisor);
	}
	events->timeout = (int)(events->next_tick - now);
	return due;
}

static void choose_watches(const struct supervisor *supervisor, struct pollfd *watched)
{
	short host = (short)((queries_open(supervisor) ? POLLIN : 0) |
			     (traps_backlog(supervisor) ? POLLOUT : 0));
	watched[WAKE] = (struct pollfd){ supervisor->wake, POLLIN, 0 };
	watched[HOST] = (struct pollfd){ host ? supervisor->options->trap_fd : -1, host, 0 };
	watched[FIRST_CALL] =
		(struct pollfd){ supervisor->events->dispatching ? -1 : supervisor->listener,
				 POLLIN, 0 };
}

static void handle_events(struct supervisor *supervisor, const struct pollfd *watched)
{
	uint64_t count;
	if (watched[WAKE].revents)
		(void)!read(supervisor->wake, &count, sizeof(count));
	supervisor->events->dispatching |= watched[FIRST_CALL].revents != 0;
	if (watched[FIRST_CALL].revents & POLLIN)
		dispatch_start(supervisor);
	if (watched[FIRST_CALL].revents == POLLHUP)
		fd_close(&supervisor->listener);
	if (watched[HOST].revents) {
		traps_flush(supervisor);
		if (queries_open(supervisor))
			queries_read(supervisor);
		dispatch_settled(supervisor);
	}
}

bool events_wait(struct supervisor *supervisor, struct pollfd others[EVENTS_OTHERS])
{
	struct pollfd watched[WATCH_COUNT];
	memcpy(watched, others, EVENTS_OTHERS * sizeof(*others));
	choose_watches(supervisor, watched);
	pthread_mutex_unlock(&supervisor->lock);
	int ready = poll(watched, WATCH_COUNT, supervisor->events->timeout);
	pthread_mutex_lock(&supervisor->lock);
	if (ready <= 0)
		return false;
	handle_events(supervisor, watched);
	memcpy(others, watched, EVENTS_OTHERS * sizeof(*others));
	return watched[FIRST_CALL].revents == POLLHUP;
}

void events_program_ended(struct supervisor *supervisor, bool failed)
{
	queries_close(supervisor);
	dispatch_settled(supervisor);
	traps_finish(supervisor, failed);
}
