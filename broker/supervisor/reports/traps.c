#include "broker/supervisor/reports/traps.h"

#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/host.h"
#include "base/linux/fd.h"
#include "base/posix/passing.h"
#include "broker/denial_lines.h"
#include "broker/event.h"
#include "broker/supervisor/reports/denial.h"
#include "policy/ignored.h"

enum { BACKLOG_SIZE = 1 << 20, LAST_WAIT_MS = 1000, SIGNALLED = 128 };

struct traps {
	int fd; /* -1 if nobody listens */
	bool is_socket;
	char *backlog;
	size_t start, end;
	size_t dropped;
	int error; /* why the descriptor takes no more, unless its reader has just gone */

	struct denial_lines lines;
	const char *blind;
	bool read_denied; /* and not reported */
	bool namespace_noted, on_terminal;
	bool finished;
};

void traps_init(struct locked_state *state)
{
	struct traps *traps = arena_new(state->lasting, struct traps);
	struct stat status;
	traps->fd = state->supervisor->options->trap_fd;
	traps->is_socket = traps->fd >= 0 && !fstat(traps->fd, &status) && S_ISSOCK(status.st_mode);
	traps->lines.arena = state->lasting;
	traps->lines.screen = state->supervisor->options->readable ? screen_open() : -1;
	traps->lines.drops = state->supervisor->options->summed_up;
	traps->lines.quiet_until = state->supervisor->options->quiet_until;
	traps->on_terminal = host_is_terminal(HOST_STDERR);
	state->traps = traps;
}

bool traps_backlog(const struct locked_state *state)
{
	return state->traps->start < state->traps->end;
}

static bool is_writable(int fd, int timeout)
{
	struct pollfd watch = { .fd = fd, .events = POLLOUT };
	return poll(&watch, 1, timeout) > 0;
}

/* The descriptor's flags are shared with the host, so it cannot be made non-blocking. */
static long write_some(const struct traps *traps)
{
	const char *data = traps->backlog + traps->start;
	size_t size = traps->end - traps->start;
	size_t line = (size_t)((const char *)memchr(data, '\n', size) - data) + 1;
	if (traps->is_socket)
		return result_of(send(traps->fd, data, line, MSG_DONTWAIT | MSG_NOSIGNAL));
	if (!is_writable(traps->fd, 0))
		return -EAGAIN;
	return result_of(write(traps->fd, data, line < PIPE_BUF ? line : PIPE_BUF));
}

static void drop_backlog(struct traps *traps)
{
	for (; traps->start < traps->end; traps->start++)
		traps->dropped += traps->backlog[traps->start] == '\n';
}

static void give_up(struct locked_state *state, long result)
{
	struct traps *traps = state->traps;
	traps->fd = -1;
	if (result != -EPIPE && result != -ECONNRESET) {
		traps->error = result ? (int)-result : EIO;
		drop_backlog(traps);
	}
	supervisor_wake(state->supervisor);
}

void traps_flush(struct locked_state *state)
{
	struct traps *traps = state->traps;
	while (traps_backlog(state)) {
		long written = write_some(traps);
		if (written == -EAGAIN || written == -EINTR)
			return;
		if (written <= 0) {
			give_up(state, written);
			break;
		}
		traps->start += (size_t)written;
	}
	traps->start = traps->end = 0;
}

bool traps_reachable(const struct locked_state *state)
{
	return state->traps->fd >= 0;
}

bool traps_send(struct locked_state *state, const char *line)
{
	struct traps *traps = state->traps;
	size_t length = strlen(line);
	size_t waiting = traps->end - traps->start;
	if (traps->fd >= 0 && !traps->backlog)
		traps->backlog = malloc(BACKLOG_SIZE);
	if (traps->fd < 0 || !traps->backlog || length > BACKLOG_SIZE - waiting)
		return false;
	if (length > BACKLOG_SIZE - traps->end) {
		memmove(traps->backlog, traps->backlog + traps->start, waiting);
		traps->start = 0;
		traps->end = waiting;
	}
	memcpy(traps->backlog + traps->end, line, length);
	traps->end += length;
	traps_flush(state);
	if (!waiting && traps_backlog(state))
		supervisor_wake(state->supervisor);
	return traps->fd >= 0;
}

static bool only_reads(const struct call_request *request)
{
	return request->call->action == ACT_GETXATTR ||
	       (request->call->action == ACT_OPEN && request->denial.subject.operation == OP_READ &&
		!(request->flags & 3));
}

static bool is_ignored(const struct call_request *request, const char *subject)
{
	const struct policy *policy = request->supervisor->policy;
	return violation_is_ignored(
		request->arena, policy->ir,
		(struct violation){ request->supervisor->command, subject, policy->place.home,
				    subject == request->denial.subject.name &&
						    request->denial.subject.operation == OP_READ
					    ? policy->place.cwd
					    : NULL,
				    policy->place.program });
}

bool traps_wanted(const struct call_request *request)
{
	LOCKED struct locked_state *state = supervisor_lock(request->supervisor);
	enum trap_level level = state->supervisor->options->traps;
	bool wanted = level == TRAPS_ALL || (level == TRAPS_WRITES && !only_reads(request));
	if (!wanted && !is_ignored(request, request->denial.subject.name))
		state->traps->read_denied = true;
	return wanted && !state->traps->finished;
}

void traps_tell_front(struct call_request *request, const char *operation, const char *subject,
		      const char *why)
{
	int socket = request->supervisor->options->events;
	if (socket)
		event_send(request->arena, socket,
			   (struct event){ operation, subject, denial_process(request).exe, why });
}

long traps_open_notes(struct call_request *request, const char *name)
{
	int pair[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0)
		return -errno;
	AUTO_CLOSE int front = pair[0];
	host_write(pair[1], name, strlen(name));
	descriptor_send(request->supervisor->options->events, 0, front, MSG_NOSIGNAL);
	return reply_descriptor(request->supervisor, request->notification->id, pair[1],
				request->flags);
}

static const char *line_of(struct call_request *request, const char *operation, const char *subject,
			   const char *why)
{
	return denial_line_text(request->arena,
				arena_printf(request->arena, "denied %s %s (%s by %s): %s",
					     operation, subject, request->call->name,
					     denial_program(request), why));
}

static void show(struct locked_state *state, struct call_request *request, const char *json,
		 bool withholds)
{
	const struct subject *denied = &request->denial.subject;
	/* Many programs try a kind of socket, and do without it. */
	bool tried = text_starts_with(denied->name, "address family");
	const char *host = request->denial.looked_up, *name = host ? host : denied->name;
	struct denial_line line = { .subject = arena_printf(
					    request->arena, "%d %s %s", denied->operation, name,
					    denied->git_setting ? denied->git_setting : ""),
				    .only_on_failure = tried || only_reads(request) };
	const char *operation = host ? EVENT_LOOKUP : trap_operation_name(denied->operation);
	const char *why = request->supervisor->options->events ? denial_reason(request) : NULL;
	traps_tell_front(request, operation, name, why);
	if (!denial_lines_admit(&state->traps->lines, line.subject, line.only_on_failure))
		return;
	line.text = request->supervisor->options->readable
			    ? line_of(request, operation, name, why ? why : denial_reason(request))
		    : json ? json
			   : denial_json(request, NULL);
	if (withholds && request->supervisor->options->readable && !request->denial.other_count)
		*(request->withheld = arena_new(request->arena, struct denial_line)) = line;
	else
		denial_lines_add(&state->traps->lines, line);
}

static void send_or_count(struct locked_state *state, const char *json)
{
	struct traps *traps = state->traps;
	if (traps->error || (json && !traps_send(state, json) && traps->fd >= 0))
		traps->dropped++;
}

static void report(struct call_request *request, bool withholds)
{
	LOCKED struct locked_state *state = supervisor_lock(request->supervisor);
	struct traps *traps = state->traps;
	if (is_ignored(request, request->denial.subject.name))
		return;
	for (struct denial *denial = &request->denial;; denial->other_count--) {
		const char *json = traps->fd >= 0 ? denial_json(request, NULL) : NULL;
		send_or_count(state, json);
		show(state, request, json, withholds);
		if (!denial->other_count)
			return;
		denial->verdict.rule = denial->others++;
		denial->subject.git_setting = denial->verdict.rule->source->git_setting;
	}
}

void traps_report(struct call_request *request)
{
	report(request, false);
}

void traps_report_withheld(struct call_request *request)
{
	report(request, true);
}

void traps_release(struct call_request *request)
{
	if (!request->withheld)
		return;
	LOCKED struct locked_state *state = supervisor_lock(request->supervisor);
	denial_lines_add(&state->traps->lines, *request->withheld);
	request->withheld = NULL;
}

void traps_report_namespace(struct call_request *request)
{
	LOCKED struct locked_state *state = supervisor_lock(request->supervisor);
	struct traps *traps = state->traps;
	if (traps->namespace_noted || is_ignored(request, "user namespace"))
		return;
	traps->namespace_noted = true;
	const char *message = arena_printf(request->arena,
					   "denied a user namespace to %s: no rule can allow one; "
					   "turn off that program's own sandbox, or run it outside",
					   denial_program(request));
	traps_tell_front(request, EVENT_NOTE, message, NULL);
	denial_lines_add(&traps->lines,
			 (struct denial_line){
				 message, note_line(state, "NAMESPACE_REFUSED", message), true });
}

void traps_report_note(struct call_request *request, const char *code, const char *message)
{
	LOCKED struct locked_state *state = supervisor_lock(request->supervisor);
	traps_tell_front(request, EVENT_NOTE, message, NULL);
	if (denial_lines_admit(&state->traps->lines, message, false))
		denial_lines_add(
			&state->traps->lines,
			(struct denial_line){ message, note_line(state, code, message), false });
}

void traps_report_outside(struct call_request *request, const char *operation, const char *target,
			  const char *why)
{
	const struct run_options *options = request->supervisor->options;
	struct trap trap = { .name = target,
			     .call = request->call->name,
			     .process = denial_process(request) };
	const char *subject = arena_printf(request->arena, "%s %s", operation, target);
	const char *json = trap_process_json(request->arena, &trap, operation);
	LOCKED struct locked_state *state = supervisor_lock(request->supervisor);
	if (options->traps == TRAPS_NONE || state->traps->finished || is_ignored(request, subject))
		return;
	send_or_count(state, json);
	traps_tell_front(request, operation, target, why);
	if (denial_lines_admit(&state->traps->lines, subject, false))
		denial_lines_add(
			&state->traps->lines,
			(struct denial_line){
				subject,
				options->readable ? line_of(request, operation, target, why) : json,
				false });
}

void traps_report_blind(struct call_request *request)
{
	LOCKED struct locked_state *state = supervisor_lock(request->supervisor);
	if (state->traps->blind)
		return;
	struct failure failure;
	fail(&failure, CODE_SUPERVISE_FAILED,
	     "%s by process %d could not be checked, so it is refused unless Landlock allows it: "
	     "%s",
	     request->call->name, (int)request->tid, request->blind);
	struct text json = { .arena = request->arena };
	struct text line = { .arena = state->lasting };
	failure_format(&json, &failure, false);
	failure_format(&line, &failure, state->supervisor->options->readable);
	traps_send(state, json.data);
	state->traps->blind = line.data;
}

static void summarise(struct traps *traps, bool failed, struct text *out)
{
	denial_lines_take(&traps->lines, failed, out);
	if (traps->blind)
		text_add(out, traps->blind);
	size_t unshown = traps->lines.left_out[0] + (failed ? traps->lines.left_out[1] : 0);
	if (unshown && !traps->lines.drops)
		text_printf(out,
			    "landstrip: %zu more denials are not shown (the cap is %d); --trap-fd "
			    "gets them all\n",
			    unshown, MOST_DENIAL_LINES);
	if (traps->error)
		text_printf(
			out,
			"landstrip: %zu records were lost because the trap descriptor could not "
			"be written: %s\n",
			traps->dropped, strerror(traps->error));
	else if (traps->dropped)
		text_printf(out,
			    "landstrip: %zu records were dropped because the trap descriptor was "
			    "not being read\n",
			    traps->dropped);
}

/* Then the user knows why it ended. A shell tells of a child's signal by its own status. */
static bool was_stopped(int status)
{
	int signal = WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status) - SIGNALLED;
	return signal == SIGINT || signal == SIGTERM || signal == SIGHUP || signal == SIGPIPE;
}

void traps_finish(struct locked_state *state, int status, bool keep_socket)
{
	struct traps *traps = state->traps;
	while (traps_backlog(state) && is_writable(traps->fd, LAST_WAIT_MS))
		traps_flush(state);
	if (!keep_socket)
		drop_backlog(traps);

	struct text summary = { .arena = state->lasting };
	summarise(traps, status != 0, &summary);
	if (status && !was_stopped(status) && traps->on_terminal)
		text_add(&summary, note_reads(state, traps->read_denied));
	fd_close(&traps->lines.screen);
	traps->fd = keep_socket ? traps->fd : -1;
	traps->finished = !keep_socket;
	/* What the program left running is still served while stderr is blocked. */
	supervisor_unlock(&state);
	if (summary.length)
		host_write(STDERR_FILENO, summary.data, summary.length);
	supervisor_lock(state->supervisor);
	close(STDERR_FILENO);
	if (!keep_socket && state->supervisor->options->trap_fd >= 0)
		close(state->supervisor->options->trap_fd);
}
