#include "broker/supervisor/core/events.h"

#include <string.h>

#include "base/host.h"
#include "broker/supervisor/git/drafts.h"
#include "broker/supervisor/files/own_files.h"
#include "broker/supervisor/core/pool.h"
#include "base/linux/fd.h"
#include "broker/supervisor/core/jobs.h"
#include "broker/supervisor/network/socket_copies.h"
#include "broker/supervisor/network/own_sockets.h"
#include "broker/supervisor/core/inherited.h"
#include "broker/supervisor/network/proxied.h"
#include "broker/supervisor/reports/queries.h"
#include "broker/supervisor/reports/traps.h"

enum { PATIENCE_MS = 250 };
enum watch { WAKE = EVENTS_OTHERS, HOST, FIRST_CALL, WATCH_COUNT };

struct events {
	bool dispatching;
	int64_t next_tick;
	int timeout; /* how long the loop may sleep */
};

bool events_prepare(struct supervisor *supervisor)
{
	return supervisor_init(supervisor) && pool_reserve(supervisor);
}

void events_begin(struct supervisor *supervisor)
{
	pthread_mutex_lock(&supervisor->lock);
	supervisor->events = arena_new(supervisor->lasting, struct events);
	supervisor->events->next_tick = host_now_ms() + TICK_MS;
	own_sockets_share(supervisor->options->session.store,
			  supervisor->policy->ir->network.allow_own_sockets);
	inherited_init(supervisor);
	socket_copies_init(supervisor);
	own_files_init(supervisor);
	traps_init(supervisor);
	queries_init(supervisor);
	jobs_init(supervisor);
}

static void staff(struct supervisor *supervisor)
{
	if (supervisor->events->dispatching)
		pool_staff(supervisor);
}

bool events_tick(struct supervisor *supervisor, bool wanted)
{
	struct events *events = supervisor->events;
	events->timeout = -1;
	if (!wanted && !jobs_count(supervisor) && !pool_wants_ticks(supervisor) &&
	    !queries_waiting(supervisor))
		return false;
	int64_t now = host_now_ms();
	bool due = now >= events->next_tick;
	if (due) {
		events->next_tick = now + TICK_MS;
		supervisor->ticks++;
		jobs_tick(supervisor);
		queries_tick(supervisor);
		staff(supervisor);
		pool_tick(supervisor);
		if (pool_is_stuck(supervisor))
			jobs_give_up_one(supervisor);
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
	supervisor->events->dispatching |= watched[FIRST_CALL].revents & POLLIN;
	if (watched[FIRST_CALL].revents & POLLIN)
		pool_open(supervisor);
	if (watched[FIRST_CALL].revents == POLLHUP)
		fd_close(&supervisor->listener);
	if (watched[HOST].revents) {
		traps_flush(supervisor);
		if (queries_open(supervisor))
			queries_read(supervisor);
		staff(supervisor);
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

/* Not for long, since a call may hang in a file system. Says whether the condition has passed. */
static bool outwait(struct supervisor *supervisor, bool (*condition)(const struct supervisor *))
{
	for (int64_t end = host_now_ms() + PATIENCE_MS;
	     condition(supervisor) && host_now_ms() < end;) {
		pthread_mutex_unlock(&supervisor->lock);
		poll(NULL, 0, 1);
		pthread_mutex_lock(&supervisor->lock);
	}
	return !condition(supervisor);
}

bool events_can_exit_at_once(struct supervisor *supervisor)
{
	jobs_tick(supervisor);
	git_settle_drafts(supervisor);
	return outwait(supervisor, pool_is_busy);
}

void events_program_ended(struct supervisor *supervisor, int status)
{
	/* In a session, what the program leaves behind can go on asking. */
	bool stays = supervisor->options->session.name && queries_open(supervisor);
	if (!stays)
		queries_close(supervisor);
	staff(supervisor);
	outwait(supervisor, queries_unfinished);
	git_settle_drafts(supervisor);
	proxied_tell_end(supervisor);
	traps_finish(supervisor, status, stays);
}
