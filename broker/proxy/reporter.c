#include "broker/proxy/reporter.h"

#include <cJSON.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* The supervisor's ids are numbers, so none of them starts like this. */
#define ID_PREFIX "proxy-"

enum { STANDARD_ERROR = 2, LINE_LIMIT = 1024 * 1024 };

struct query {
	struct query *next;
	const char *id;
	bool answered, allowed;
};

struct answer_route {
	struct reporter *reporter;
	int others;
};

void reporter_prepare(struct arena *arena, struct reporter *reporter)
{
	reporter->writing = monitor_new(arena);
	reporter->asking = monitor_new(arena);
}

static const char *format_record(struct arena *arena, const char *query_id, const char *target)
{
	struct text out = { .arena = arena };
	text_printf(&out,
		    "{\"kind\":\"network\",\"code\":\"NETWORK_DENIED\",\"state\":\"%s\","
		    "\"query_id\":\"%s\",\"operation\":\"connect\",\"target\":",
		    query_id ? "query" : "info", query_id ? query_id : "0");
	text_add_json(&out, target);
	text_add(&out, ",\"syscall\":\"connect\",\"errno\":\"EACCES\",\"mechanism\":\"proxy\","
		       "\"process\":{\"pid\":0,\"exe\":null,\"cwd\":null}}\n");
	return text_string(&out);
}

static bool send_line(struct reporter *reporter, const char *line, size_t length)
{
	monitor_enter(reporter->writing);
	bool sent = reporter->stream >= 0 && stream_write(reporter->stream, line, length);
	monitor_leave(reporter->writing);
	return sent;
}

static bool note_first_echo(struct reporter *reporter, const char *target)
{
	for (size_t i = 0; i < reporter->echoed_count; i++)
		if (strcmp(reporter->echoed[i], target) == 0)
			return false;
	char *copy = reporter->echoed_count < ECHO_LIMIT ? strdup(target) : NULL;
	if (copy)
		reporter->echoed[reporter->echoed_count++] = copy;
	return copy;
}

void reporter_deny(struct arena *arena, struct reporter *reporter, const char *target,
		   const char *reason)
{
	const char *line = format_record(arena, NULL, target);
	send_line(reporter, line, strlen(line));
	if (reporter->readable)
		line = arena_printf(arena, "landstrip: denied connect to %s: %s\n", target, reason);
	monitor_enter(reporter->writing);
	if (reporter->echo && note_first_echo(reporter, target))
		stream_write(STANDARD_ERROR, line, strlen(line));
	monitor_leave(reporter->writing);
}

static bool enlist(struct arena *arena, struct reporter *reporter, struct query *query)
{
	monitor_enter(reporter->asking);
	bool listening = reporter->answers;
	if (listening) {
		query->id = arena_printf(arena, ID_PREFIX "%" PRIu64, ++reporter->query_count);
		query->next = reporter->waiting;
		reporter->waiting = query;
	}
	monitor_leave(reporter->asking);
	return listening;
}

bool reporter_ask(struct arena *arena, struct reporter *reporter, const char *target,
		  const struct wire *client)
{
	struct query *query = arena_new(arena, struct query);
	if (!enlist(arena, reporter, query))
		return false;
	const char *record = format_record(arena, query->id, target);
	bool sent = send_line(reporter, record, strlen(record));

	monitor_enter(reporter->asking);
	while (sent && reporter->answers && !query->answered && !wire_hung_up(client))
		monitor_wait(reporter->asking);
	struct query **link = &reporter->waiting;
	while (*link != query)
		link = &(*link)->next;
	*link = query->next;
	monitor_leave(reporter->asking);
	return query->allowed;
}

static void settle(struct reporter *reporter, const char *id, bool allowed)
{
	monitor_enter(reporter->asking);
	for (struct query *query = reporter->waiting; query; query = query->next) {
		if (query->answered || strcmp(query->id, id) != 0)
			continue;
		query->answered = true;
		query->allowed = allowed;
	}
	monitor_wake_all(reporter->asking);
	monitor_leave(reporter->asking);
}

static void route_answer(void *context, const char *line, size_t length)
{
	const struct answer_route *route = context;
	cJSON *answer = cJSON_ParseWithLength(line, length);
	const char *id = cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(answer, "query_id"));
	const char *action =
		cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(answer, "action"));
	if (id && strncmp(id, ID_PREFIX, strlen(ID_PREFIX)) == 0)
		settle(route->reporter, id, action && strcmp(action, "allow") == 0);
	else if (route->others >= 0)
		stream_write(route->others, line, length);
	cJSON_Delete(answer);
}

void reporter_read_answers(struct reporter *reporter, int stream, int others)
{
	struct answer_route route = { reporter, others };
	stream_each_line(stream, route_answer, &route);
	monitor_enter(reporter->asking);
	reporter->answers = false;
	monitor_wake_all(reporter->asking);
	monitor_leave(reporter->asking);
}

static void relay_record(void *reporter, const char *line, size_t length)
{
	send_line(reporter, line, length);
}

void reporter_relay_records(struct reporter *reporter, int stream)
{
	stream_each_line(stream, relay_record, reporter);
}

void stream_each_line(int stream, void (*handle)(void *context, const char *line, size_t length),
		      void *context)
{
	struct arena arena = { 0 };
	struct text line = { .arena = &arena };
	char piece[4096];
	for (long count; (count = stream_read(stream, piece, sizeof(piece))) > 0;) {
		for (long i = 0; i < count; i++) {
			if (line.length <= LINE_LIMIT)
				text_add_bytes(&line, &piece[i], 1);
			if (piece[i] != '\n')
				continue;
			if (line.length <= LINE_LIMIT)
				handle(context, line.data, line.length);
			line.length = 0;
		}
	}
	arena_free(&arena);
}
