/*
 * A denied call waits while the host is asked. It holds nothing meanwhile: on an answer it runs
 * again from the start, and the approval counts only for the very object that was named.
 */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "grammar/answer.h"
#include "broker/supervisor/supervisor.h"

enum { MOST_QUERIES = 4096, MOST_NAME_BYTES = 4 << 20, LONGEST_LINE = 16384, PATIENCE_TICKS = 50 };

enum state {
	WAITING,
	/* A signal took the caller away. If the call comes back, it rejoins its question. */
	INTERRUPTED,
	ANSWERED_MEANWHILE,
};

struct query {
	struct query *next;
	uint64_t id;
	enum state state;
	struct notification notification;
	struct waiter waiter;
	/* The earlier approvals of this call, then what is asked now. */
	struct subject subjects[MOST_APPROVALS];
	size_t count;
	bool allow;
	size_t answered_at;
	size_t size;
	char names[];
};

struct queries {
	bool open;
	uint64_t last_id;
	struct query *list;
	size_t count, name_bytes;
	char *line;
	size_t length;
	bool overlong;
};

void queries_init(struct supervisor *supervisor)
{
	struct stat status;
	int fd = supervisor->options->trap_fd;
	supervisor->queries = arena_new(supervisor->lasting, struct queries);
	supervisor->queries->open = fd >= 0 && !fstat(fd, &status) && S_ISSOCK(status.st_mode);
	if (supervisor->queries->open)
		supervisor->queries->line = arena_alloc(supervisor->lasting, LONGEST_LINE + 1, 1);
}

bool queries_open(const struct supervisor *supervisor)
{
	return supervisor->queries->open;
}

bool queries_waiting(const struct supervisor *supervisor)
{
	return supervisor->queries->list;
}

static struct query *take(struct queries *queries, struct query **link)
{
	struct query *query = *link;
	*link = query->next;
	queries->count--;
	queries->name_bytes -= query->size;
	return query;
}

static void put(struct supervisor *supervisor, struct query *query)
{
	struct queries *queries = supervisor->queries;
	query->next = queries->list;
	queries->list = query;
	queries->name_bytes += query->size;
	if (!queries->count++)
		supervisor_wake(supervisor);
}

static void attach(struct query *query, const struct notification *notification)
{
	query->notification = *notification;
	query->waiter = (struct waiter){ notification->id, (pid_t)notification->tid, false };
	query->state = WAITING;
}

static struct query *query_new(const struct request *request)
{
	struct subject subjects[MOST_APPROVALS];
	size_t count = request->approval_count + 1;
	size_t size = 0;
	for (size_t i = 0; i < count; i++) {
		subjects[i] = i < request->approval_count ? request->approvals[i]
							  : request->denial.subject;
		size += strlen(subjects[i].name) + 1;
	}
	struct query *query = calloc(1, sizeof(*query) + size);
	if (!query)
		return NULL;
	char *name = query->names;
	for (size_t i = 0; i < count; i++) {
		query->subjects[i] = subjects[i];
		query->subjects[i].name =
			memcpy(name, subjects[i].name, strlen(subjects[i].name) + 1);
		name += strlen(name) + 1;
	}
	query->count = count;
	query->size = size;
	attach(query, request->notification);
	return query;
}

/* NOLINTNEXTLINE(misc-no-recursion): a call has at most MOST_APPROVALS questions */
static void resume(struct supervisor *supervisor, struct query *query)
{
	struct request request = { .supervisor = supervisor,
				   .notification = &query->notification,
				   .approvals = query->subjects,
				   .approval_count = query->count - !query->allow,
				   .answered_no = !query->allow };
	if (still_waiting(supervisor, query->notification.id))
		dispatch(&request);
	free(query);
}

static bool is_same_call(const struct query *query, const struct request *request)
{
	int position = request->call->flags;
	return query->notification.number == request->notification->number &&
	       (!position ||
		query->notification.args[position - 1] == argument(request, position)) &&
	       subject_equal(&query->subjects[0], &request->denial.subject);
}

/* Without this, a program with a timer would put the same question many times a second. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static bool rejoin(struct request *request)
{
	struct queries *queries = request->supervisor->queries;
	struct query **link = &queries->list;
	while (*link && (*link)->notification.tid != request->notification->tid)
		link = &(*link)->next;
	if (!*link)
		return false;
	struct query *query = take(queries, link);
	if (!is_same_call(query, request)) {
		free(query);
		return false;
	}
	bool answered = query->state == ANSWERED_MEANWHILE;
	attach(query, request->notification);
	if (answered)
		resume(request->supervisor, query);
	else
		put(request->supervisor, query);
	return true;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
bool queries_ask(struct request *request)
{
	struct queries *queries = request->supervisor->queries;
	if (!queries->open || request->answered_no || request->denial.verdict.final ||
	    request->approval_count == MOST_APPROVALS)
		return false;
	if (!request->approval_count && rejoin(request))
		return true;
	if (queries->count == MOST_QUERIES || queries->name_bytes > MOST_NAME_BYTES)
		return false;

	struct query *query = query_new(request);
	if (!query ||
	    !traps_send(request->supervisor, record_json(request, queries->last_id + 1))) {
		free(query);
		return false;
	}
	query->id = ++queries->last_id;
	put(request->supervisor, query);
	return true;
}

static uint64_t id_of(const struct answer *answer)
{
	char again[24];
	uint64_t id = strtoull(answer->id, NULL, 10);
	size_t length = (size_t)snprintf(again, sizeof(again), "%llu", (unsigned long long)id);
	return length == answer->id_length && !memcmp(again, answer->id, length) ? id : 0;
}

static void apply_line(struct supervisor *supervisor)
{
	struct queries *queries = supervisor->queries;
	struct answer answer;
	queries->line[queries->length] = '\0';
	if (queries->overlong || !answer_parse(queries->line, queries->length, &answer))
		return;
	uint64_t id = id_of(&answer);
	struct query **link = &queries->list;
	while (*link && (*link)->id != id)
		link = &(*link)->next;
	if (!*link || (*link)->state == ANSWERED_MEANWHILE)
		return;

	(*link)->allow = answer.allow;
	if ((*link)->state == WAITING && still_waiting(supervisor, (*link)->waiter.id)) {
		resume(supervisor, take(queries, link));
	} else {
		(*link)->state = ANSWERED_MEANWHILE;
		(*link)->answered_at = supervisor->ticks;
	}
}

void queries_read(struct supervisor *supervisor)
{
	struct queries *queries = supervisor->queries;
	char chunk[4096];
	long size =
		result_of(recv(supervisor->options->trap_fd, chunk, sizeof(chunk), MSG_DONTWAIT));
	for (long i = 0; i < size; i++) {
		if (chunk[i] == '\n') {
			apply_line(supervisor);
			queries->length = 0;
			queries->overlong = false;
		} else if (queries->length < LONGEST_LINE) {
			queries->line[queries->length++] = chunk[i];
		} else {
			queries->overlong = true;
		}
	}
	if (size <= 0 && size != -EAGAIN && size != -EINTR)
		queries_close(supervisor);
}

/* Returns whether the query is still worth keeping. */
static bool look_in_on(struct supervisor *supervisor, struct query *query)
{
	if (query->state == ANSWERED_MEANWHILE)
		return supervisor->ticks - query->answered_at < PATIENCE_TICKS;
	if (query->state == INTERRUPTED)
		return !kill(query->waiter.tid, 0) || errno != ESRCH;
	long interruption = waiter_check(supervisor, &query->waiter);
	if (interruption) {
		reply(supervisor, query->waiter.id, interruption);
		query->state = INTERRUPTED;
	}
	return true;
}

void queries_tick(struct supervisor *supervisor)
{
	struct queries *queries = supervisor->queries;
	size_t stride = queries->count / MOST_CHECKS_A_TICK + 1;
	size_t index = supervisor->ticks;
	for (struct query **link = &queries->list; *link;) {
		if (index++ % stride || look_in_on(supervisor, *link))
			link = &(*link)->next;
		else
			free(take(queries, link));
	}
	if (!traps_reachable(supervisor))
		queries_close(supervisor);
}

void queries_close(struct supervisor *supervisor)
{
	struct queries *queries = supervisor->queries;
	queries->open = false;
	while (queries->list) {
		queries->list->allow = false;
		resume(supervisor, take(queries, &queries->list));
	}
}
