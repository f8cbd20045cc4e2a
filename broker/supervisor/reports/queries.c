#include "broker/supervisor/reports/queries.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "base/linux/fd.h"
#include "broker/lines.h"
#include "broker/pending.h"
#include "broker/supervisor/core/jobs.h"
#include "broker/supervisor/reports/denial.h"
#include "broker/supervisor/reports/traps.h"

enum {
	MOST_QUERIES = 4096,
	MOST_NAME_BYTES = 4 << 20,
	LONGEST_LINE = 16384 + 1,
	PATIENCE_TICKS = 50
};

struct call_query {
	struct pending pending; /* first, so that the table's entries are our queries */
	/* A signal took the caller away. If the call comes back, it rejoins its question. */
	bool interrupted;
	struct notification notification;
	struct waiter waiter;
	/* The earlier approvals of this call, then what is asked now. */
	struct subject subjects[MOST_APPROVALS];
	size_t count;
	size_t answered_at;
	struct call_query *next_settled;
	size_t size;
	char names[];
};

struct queries {
	bool open;
	struct pending_table table;
	size_t name_bytes;
	struct line_splitter answers;
	/* These have left the table, and their calls are to run again, oldest first. */
	struct call_query *settled, **settled_end;
	size_t running; /* taken, and not yet finished */
};

void queries_init(struct locked_state *state)
{
	struct stat status;
	int fd = state->supervisor->options->trap_fd;
	struct queries *queries = arena_new(state->lasting, struct queries);
	queries->open = fd >= 0 && !fstat(fd, &status) && S_ISSOCK(status.st_mode);
	queries->table.prefix = "";
	queries->answers =
		(struct line_splitter){ .line.arena = state->lasting, .longest = LONGEST_LINE };
	queries->settled_end = &queries->settled;
	state->queries = queries;
}

bool queries_open(const struct supervisor *view)
{
	LOCKED struct locked_state *state = supervisor_lock(view);
	return state->queries->open;
}

bool queries_waiting(const struct locked_state *state)
{
	return state->queries->table.first || queries_any_settled(state);
}

bool queries_any_settled(const struct locked_state *state)
{
	return state->queries->settled;
}

bool queries_unfinished(const struct locked_state *state)
{
	return queries_any_settled(state) || state->queries->running;
}

static struct call_query *query_of(struct pending *pending)
{
	return (struct call_query *)pending;
}

static struct call_query *withdraw(struct queries *queries, struct call_query *query)
{
	pending_remove(&queries->table, &query->pending);
	queries->name_bytes -= query->size;
	return query;
}

static void settle(struct queries *queries, struct call_query *query)
{
	*queries->settled_end = withdraw(queries, query);
	queries->settled_end = &query->next_settled;
}

static void attach(struct call_query *query, const struct notification *notification)
{
	query->notification = *notification;
	query->waiter = (struct waiter){ notification->id, (pid_t)notification->tid, false };
	query->interrupted = false;
}

static const char *keep_text(char **space, const char *text)
{
	if (!text)
		return NULL;
	size_t size = strlen(text) + 1;
	*space += size;
	return memcpy(*space - size, text, size);
}

static struct call_query *query_new(const struct call_request *request)
{
	struct subject subjects[MOST_APPROVALS];
	size_t count = request->approval_count + 1;
	size_t size = 0;
	for (size_t i = 0; i < count; i++) {
		subjects[i] = i < request->approval_count ? request->approvals[i]
							  : request->denial.subject;
		size += strlen(subjects[i].name) + 1;
		size += subjects[i].git_setting ? strlen(subjects[i].git_setting) + 1 : 0;
	}
	struct call_query *query = calloc(1, sizeof(*query) + size);
	if (!query)
		return NULL;
	char *name = query->names;
	for (size_t i = 0; i < count; i++) {
		query->subjects[i] = subjects[i];
		query->subjects[i].name = keep_text(&name, subjects[i].name);
		query->subjects[i].git_setting = keep_text(&name, subjects[i].git_setting);
	}
	query->count = count;
	query->size = size;
	attach(query, request->notification);
	return query;
}

static bool is_same_call(const struct call_query *query, const struct call_request *request)
{
	int position = request->call->flags;
	return query->notification.number == request->notification->number &&
	       (!position ||
		query->notification.args[position - 1] == request_argument(request, position)) &&
	       subject_equal(&query->subjects[0], &request->denial.subject);
}

/* Without this, a program with a timer would put the same question many times a second. */
static bool rejoin(struct queries *queries, const struct call_request *request)
{
	struct call_query *query = query_of(queries->table.first);
	while (query && query->notification.tid != request->notification->tid)
		query = query_of(query->pending.next);
	if (!query)
		return false;
	if (!is_same_call(query, request)) {
		free(withdraw(queries, query));
		return false;
	}
	attach(query, request->notification);
	if (query->pending.answered)
		settle(queries, query);
	return true;
}

bool queries_ask(struct call_request *request)
{
	LOCKED struct locked_state *state = supervisor_lock(request->supervisor);
	struct queries *queries = state->queries;
	if (!queries->open || request->answered_no || request->denial.verdict.final ||
	    request->approval_count == MOST_APPROVALS)
		return false;
	if (!request->approval_count && rejoin(queries, request))
		return true;
	if (queries->table.count == MOST_QUERIES || queries->name_bytes > MOST_NAME_BYTES)
		return false;

	struct call_query *query = query_new(request);
	if (!query)
		return false;
	pending_add(&queries->table, &query->pending);
	queries->name_bytes += query->size;
	if (!traps_send(state, denial_json(request, query->pending.id))) {
		free(withdraw(queries, query));
		return false;
	}
	if (queries->table.count == 1)
		supervisor_wake(request->supervisor);
	return true;
}

static void apply_line(void *context, const char *line, size_t length)
{
	struct locked_state *state = context;
	struct pending *answered = NULL;
	pending_answer(&state->queries->table, line, length, &answered);
	struct call_query *query = query_of(answered);
	if (!query)
		return;
	query->answered_at = state->ticks;
	if (!query->interrupted && call_is_waiting(state->supervisor, query->waiter.id))
		settle(state->queries, query);
}

void queries_read(struct locked_state *state)
{
	char chunk[4096];
	long size = result_of(
		recv(state->supervisor->options->trap_fd, chunk, sizeof(chunk), MSG_DONTWAIT));
	if (size > 0)
		lines_split(&state->queries->answers, chunk, (size_t)size, apply_line, state);
	else if (size != -EAGAIN && size != -EINTR)
		queries_close(state);
}

/* Returns whether the query is still worth keeping. */
static bool look_in_on(struct locked_state *state, struct call_query *query)
{
	if (query->pending.answered)
		return state->ticks - query->answered_at < PATIENCE_TICKS;
	if (query->interrupted)
		return !kill(query->waiter.tid, 0) || errno != ESRCH;
	long interruption = waiter_check(state, &query->waiter);
	if (interruption) {
		reply_result(state->supervisor, query->waiter.id, interruption);
		query->interrupted = true;
	}
	return true;
}

void queries_tick(struct locked_state *state)
{
	struct queries *queries = state->queries;
	size_t stride = queries->table.count / MOST_CHECKS_A_TICK + 1;
	size_t index = state->ticks;
	for (struct pending *at = queries->table.first, *next; at; at = next) {
		next = at->next;
		if (index++ % stride == 0 && !look_in_on(state, query_of(at)))
			free(withdraw(queries, query_of(at)));
	}
	if (!traps_reachable(state))
		queries_close(state);
}

void queries_close(struct locked_state *state)
{
	struct queries *queries = state->queries;
	queries->open = false;
	while (queries->table.first) {
		queries->table.first->allowed = false;
		settle(queries, query_of(queries->table.first));
	}
}

struct call_query *queries_take_settled(struct locked_state *state)
{
	struct queries *queries = state->queries;
	struct call_query *query = queries->settled;
	if (!query)
		return NULL;
	queries->settled = query->next_settled;
	if (!queries->settled)
		queries->settled_end = &queries->settled;
	queries->running++;
	return query;
}

void queries_resume(struct call_query *query, struct call_request *request)
{
	request->query = query;
	request->notification = &query->notification;
	request->approvals = query->subjects;
	request->approval_count = query->count - !query->pending.allowed;
	request->answered_no = !query->pending.allowed;
}

void queries_finish(struct call_request *request)
{
	LOCKED struct locked_state *state = supervisor_lock(request->supervisor);
	state->queries->running--;
	free(request->query);
}
