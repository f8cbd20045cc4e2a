#include "broker/supervisor/core/events.h"

#include <signal.h>
#include <string.h>

#include "base/host.h"
#include "base/linux/fd.h"
#include "broker/supervisor/core/inherited.h"
#include "broker/supervisor/core/jobs.h"
#include "broker/supervisor/core/pool.h"
#include "broker/supervisor/files/own_files.h"
#include "broker/supervisor/files/masked.h"
#include "broker/supervisor/git/drafts.h"
#include "broker/supervisor/network/own_sockets.h"
#include "broker/supervisor/network/proxied.h"
#include "broker/supervisor/network/socket_copies.h"
#include "broker/supervisor/reports/queries.h"
#include "broker/supervisor/reports/traps.h"

enum { PATIENCE_MS = 250 };
enum watch { WAKE = EVENTS_OTHERS, HOST, FIRST_CALL, WATCH_COUNT };

bool events_prepare(struct supervisor *supervisor, struct arena *lasting)
{
	return supervisor_init(supervisor, lasting) && pool_reserve(supervisor);
}

struct locked_state *events_begin(const struct supervisor *supervisor)
{
	struct locked_state *state = supervisor_lock(supervisor);
	state->next_tick = host_now_ms() + TICK_MS;
	own_sockets_share(state->supervisor->options->session.file,
			  state->supervisor->policy->ir->network.allow_own_sockets);
	inherited_init(state);
	socket_copies_init(state->supervisor);
	own_files_init(state);
	traps_init(state);
	queries_init(state);
	jobs_init();
	return state;
}

bool events_tick(struct locked_state *state, bool wanted)
{
	state->timeout = -1;
	if (!wanted && !state->job_count && !pool_wants_ticks(state) && !queries_waiting(state))
		return false;
	int64_t now = host_now_ms();
	bool due = now >= state->next_tick;
	if (due) {
		state->next_tick = now + TICK_MS;
		state->ticks++;
		jobs_tick(state);
		queries_tick(state);
		pool_staff(state);
		pool_tick(state);
		if (pool_is_stuck(state))
			jobs_give_up_one(state);
	}
	state->timeout = (int)(state->next_tick - now);
	return due;
}

static void choose_watches(const struct locked_state *state, struct pollfd *watched)
{
	short host = (short)((queries_open(state->supervisor) ? POLLIN : 0) |
			     (traps_backlog(state) ? POLLOUT : 0));
	watched[WAKE] = (struct pollfd){ state->supervisor->wake, POLLIN, 0 };
	watched[HOST] = (struct pollfd){ host ? state->supervisor->options->trap_fd : -1, host, 0 };
	watched[FIRST_CALL] =
		(struct pollfd){ state->dispatching ? -1 : state->supervisor->listener, POLLIN, 0 };
}

static void handle_events(struct locked_state *state, const struct pollfd *watched)
{
	uint64_t count;
	if (watched[WAKE].revents)
		(void)!read(state->supervisor->wake, &count, sizeof(count));
	if (watched[FIRST_CALL].revents & POLLIN)
		pool_open(state);
	if (watched[FIRST_CALL].revents == POLLHUP)
		fd_close(&state->supervisor->listener);
	if (watched[HOST].revents) {
		traps_flush(state);
		if (queries_open(state->supervisor))
			queries_read(state);
	}
	pool_staff(state);
}

bool events_wait(struct locked_state *state, struct pollfd others[EVENTS_OTHERS])
{
	struct pollfd watched[WATCH_COUNT];
	memcpy(watched, others, EVENTS_OTHERS * sizeof(*others));
	choose_watches(state, watched);
	supervisor_unlock(&state);
	int ready = poll(watched, WATCH_COUNT, state->timeout);
	supervisor_lock(state->supervisor);
	if (ready <= 0)
		return false;
	handle_events(state, watched);
	memcpy(others, watched, EVENTS_OTHERS * sizeof(*others));
	return watched[FIRST_CALL].revents == POLLHUP;
}

/* Not for long, since a call may hang in a file system. Says whether the condition has passed. */
static bool outwait(struct locked_state *state, bool (*condition)(const struct locked_state *))
{
	for (int64_t end = host_now_ms() + PATIENCE_MS; condition(state) && host_now_ms() < end;) {
		supervisor_unlock(&state);
		poll(NULL, 0, 1);
		supervisor_lock(state->supervisor);
	}
	return !condition(state);
}

bool events_settle_drafts(struct locked_state *state)
{
	supervisor_unlock(&state);
	masked_settle();
	bool settled = git_settle_drafts();
	supervisor_lock(state->supervisor);
	return settled;
}

bool events_can_exit_at_once(struct locked_state *state)
{
	jobs_tick(state);
	return events_settle_drafts(state) && outwait(state, pool_is_busy);
}

enum { EXITED_WITH_1 = 1 << 8, EXITED_WITH_137 = 137 << 8 };

int events_program_ended(struct locked_state *state, int status)
{
	/* In a session, what the program leaves behind can go on asking. */
	bool stays = state->supervisor->options->session.name && queries_open(state->supervisor);
	if (!stays)
		queries_close(state);
	pool_staff(state);
	outwait(state, queries_unfinished);
	events_settle_drafts(state);
	if (state->supervisor->policy->proxied)
		proxied_calls->tell_end(state->supervisor);
	if (!status && state->untold_refusals)
		status = EXITED_WITH_1;
	/* That signal was ours. Some hosts wait out their timeout for a shell that a signal ended. */
	if (status == SIGKILL && state->killed_git)
		status = EXITED_WITH_137;
	traps_finish(state, status, stays);
	return status;
}
