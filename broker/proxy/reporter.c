#include "broker/proxy/reporter.h"

#include <string.h>

#include "broker/event.h"
#include "policy/ignored.h"

enum { LINE_LIMIT = 1024 * 1024 };

void reporter_prepare(struct arena *arena, struct reporter *reporter)
{
	reporter->writing = monitor_new(arena);
	reporter->asking = monitor_new(arena);
	reporter->lines.arena = &reporter->memory;
	/* The supervisor's ids are numbers, so none of them starts like this. */
	reporter->waiting.prefix = "proxy-";
}

static const char *format_trap(struct arena *arena, const char *query_id,
			       const struct trap_process *process, const char *target)
{
	struct trap trap = { .query_id = query_id,
			     .operation = OP_CONNECT,
			     .name = target,
			     .call = "connect",
			     .mechanism = "proxy",
			     .process = *process };
	return trap_json(arena, &trap);
}

static bool send_line(struct reporter *reporter, const char *line, size_t length)
{
	monitor_enter(reporter->writing);
	bool sent = reporter->stream >= 0 && !host_write(reporter->stream, line, length);
	monitor_leave(reporter->writing);
	return sent;
}

static void write_unshown(struct reporter *reporter)
{
	struct text rest = { .arena = &reporter->memory };
	denial_lines_take(&reporter->lines, true, &rest);
	if (rest.length)
		host_write(HOST_STDERR, rest.data, rest.length);
}

void reporter_release(struct reporter *reporter)
{
	monitor_enter(reporter->writing);
	reporter->lines.screen = -1;
	write_unshown(reporter);
	monitor_leave(reporter->writing);
}

void reporter_deny(struct arena *arena, struct reporter *reporter,
		   const struct trap_process *process, const char *target, const char *reason)
{
	struct violation violation = { .command = reporter->command,
				       .subject = target,
				       .program = process->exe };
	if (reporter->ir && violation_is_ignored(arena, reporter->ir, violation))
		return;
	/* No profile lifts what the policy denies by name. */
	if (text_starts_with(reason, "no rule"))
		reason = arena_printf(arena, "%s%s", reason,
				      mending_clause(arena, reporter->mends, target));
	event_send(arena, reporter->events,
		   (struct event){ "connect", target, process->exe, reason });
	const char *line = format_trap(arena, NULL, process, target);
	send_line(reporter, line, strlen(line));
	if (reporter->readable)
		line = denial_line_text(
			arena, arena_printf(arena, "denied connect to %s: %s", target, reason));
	monitor_enter(reporter->writing);
	if (reporter->echo && denial_lines_admit(&reporter->lines, target, false)) {
		denial_lines_add(&reporter->lines, (struct denial_line){ target, line, false });
		if (reporter->lines.screen < 0)
			write_unshown(reporter);
	}
	monitor_leave(reporter->writing);
}

void reporter_reached(struct arena *arena, const struct reporter *reporter,
		      const struct trap_process *process, const char *target)
{
	event_send(arena, reporter->events,
		   (struct event){ EVENT_REACHED, target, process->exe, NULL });
}

bool reporter_ask(struct arena *arena, struct reporter *reporter,
		  const struct trap_process *process, const char *target, const struct wire *client)
{
	struct pending *query = arena_new(arena, struct pending);
	monitor_enter(reporter->asking);
	bool listening = reporter->answers;
	if (listening)
		pending_add(&reporter->waiting, query);
	monitor_leave(reporter->asking);
	if (!listening)
		return false;
	const char *line = format_trap(arena, query->id, process, target);
	bool sent = send_line(reporter, line, strlen(line));

	monitor_enter(reporter->asking);
	while (sent && reporter->answers && !query->answered && !wire_hung_up(client))
		monitor_wait(reporter->asking);
	pending_remove(&reporter->waiting, query);
	monitor_leave(reporter->asking);
	return query->allowed;
}

static void route_answer(void *context, const char *line, size_t length)
{
	struct reporter *reporter = context;
	struct pending *answered = NULL;
	monitor_enter(reporter->asking);
	bool ours = pending_answer(&reporter->waiting, line, length, &answered);
	if (answered)
		monitor_wake_all(reporter->asking);
	monitor_leave(reporter->asking);
	if (!ours && reporter->others >= 0)
		host_write(reporter->others, line, length);
}

void reporter_read_answers(struct reporter *reporter, int stream, int others)
{
	reporter->others = others;
	stream_each_line(stream, route_answer, reporter);
	monitor_enter(reporter->asking);
	reporter->answers = false;
	monitor_wake_all(reporter->asking);
	monitor_leave(reporter->asking);
}

static void relay_trap(void *reporter, const char *line, size_t length)
{
	send_line(reporter, line, length);
}

void reporter_relay_traps(struct reporter *reporter, int stream)
{
	stream_each_line(stream, relay_trap, reporter);
}

void stream_each_line(int stream, line_handler *handle, void *context)
{
	struct arena arena = { 0 };
	struct line_splitter splitter = { .line.arena = &arena, .longest = LINE_LIMIT };
	char piece[4096];
	for (long count; (count = stream_read(stream, piece, sizeof(piece))) > 0;)
		lines_split(&splitter, piece, (size_t)count, handle, context);
	arena_free(&arena);
}
