#include "broker/supervisor/traps.h"

#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "base/host.h"
#include "base/linux/fd.h"
#include "broker/supervisor/denial.h"

enum { BACKLOG_SIZE = 1 << 20, MOST_KEPT = 100, LAST_WAIT_MS = 1000 };

struct kept {
	struct subject subject;
	const char *line;
	bool only_on_failure;
};

struct traps {
	int fd; /* -1 if nobody listens */
	bool is_socket;
	char *backlog;
	size_t start, end;
	size_t dropped;
	int error; /* why the descriptor takes no more, unless its reader has just gone */

	struct kept *kept;
	size_t kept_count;
	/* Counted apart, so that a search through a hidden folder crowds out no write. */
	size_t shown[2], unshown[2];
	const char *blind;
	bool finished;
};

void traps_init(struct supervisor *supervisor)
{
	struct traps *traps = arena_new(supervisor->lasting, struct traps);
	struct stat status;
	traps->fd = supervisor->options->trap_fd;
	traps->is_socket = traps->fd >= 0 && !fstat(traps->fd, &status) && S_ISSOCK(status.st_mode);
	supervisor->traps = traps;
}

bool traps_backlog(const struct supervisor *supervisor)
{
	return supervisor->traps->start < supervisor->traps->end;
}

static bool has_room(int fd, int timeout)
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
	if (!has_room(traps->fd, 0))
		return -EAGAIN;
	return result_of(write(traps->fd, data, line < PIPE_BUF ? line : PIPE_BUF));
}

static void drop_backlog(struct traps *traps)
{
	for (; traps->start < traps->end; traps->start++)
		traps->dropped += traps->backlog[traps->start] == '\n';
}

static void give_up(struct supervisor *supervisor, long result)
{
	struct traps *traps = supervisor->traps;
	traps->fd = -1;
	if (result != -EPIPE && result != -ECONNRESET) {
		traps->error = result ? (int)-result : EIO;
		drop_backlog(traps);
	}
	supervisor_wake(supervisor);
}

void traps_flush(struct supervisor *supervisor)
{
	struct traps *traps = supervisor->traps;
	while (traps_backlog(supervisor)) {
		long written = write_some(traps);
		if (written == -EAGAIN || written == -EINTR)
			return;
		if (written <= 0) {
			give_up(supervisor, written);
			break;
		}
		traps->start += (size_t)written;
	}
	traps->start = traps->end = 0;
}

bool traps_reachable(const struct supervisor *supervisor)
{
	return supervisor->traps->fd >= 0;
}

bool traps_send(struct supervisor *supervisor, const char *line)
{
	struct traps *traps = supervisor->traps;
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
	traps_flush(supervisor);
	if (!waiting && traps_backlog(supervisor))
		supervisor_wake(supervisor);
	return traps->fd >= 0;
}

static bool is_read_open(const struct call_request *request)
{
	return request->call->action == ACT_OPEN && request->denial.subject.operation == OP_READ &&
	       !(request->flags & 3);
}

bool traps_wanted(const struct call_request *request)
{
	LOCKED struct supervisor *supervisor = supervisor_lock(request->supervisor);
	enum trap_level level = supervisor->options->traps;
	return !supervisor->traps->finished &&
	       (level == TRAPS_ALL || (level == TRAPS_WRITES && !is_read_open(request)));
}

static void keep(struct supervisor *supervisor, struct call_request *request, const char *json)
{
	struct traps *traps = supervisor->traps;
	struct subject subject = { request->denial.subject.operation, request->denial.subject.name,
				   0, 0 };
	bool read = is_read_open(request);
	for (size_t i = 0; i < traps->kept_count; i++)
		if (subject_equal(&traps->kept[i].subject, &subject) &&
		    (read || !traps->kept[i].only_on_failure))
			return;
	if (traps->shown[read] == MOST_KEPT) {
		traps->unshown[read]++;
		return;
	}
	traps->shown[read]++;
	const char *line = supervisor->options->readable ? denial_text(request)
			   : json                        ? json
							 : denial_json(request, NULL);
	subject.name = arena_strdup(supervisor->lasting, subject.name);
	*arena_push(supervisor->lasting, traps->kept, traps->kept_count) =
		(struct kept){ subject, arena_strdup(supervisor->lasting, line), read };
}

void traps_report(struct call_request *request)
{
	LOCKED struct supervisor *supervisor = supervisor_lock(request->supervisor);
	struct traps *traps = supervisor->traps;
	const char *json = traps->fd >= 0 ? denial_json(request, NULL) : NULL;
	if (traps->error || (json && !traps_send(supervisor, json) && traps->fd >= 0))
		traps->dropped++;
	keep(supervisor, request, json);
}

void traps_report_blind(struct call_request *request)
{
	LOCKED struct supervisor *supervisor = supervisor_lock(request->supervisor);
	if (supervisor->traps->blind)
		return;
	struct failure failure;
	fail(&failure, CODE_SUPERVISE_FAILED,
	     "%s by process %d could not be checked, so it is refused unless Landlock allows it: "
	     "%s",
	     request->call->name, (int)request->tid, request->blind);
	struct text json = { .arena = request->arena };
	struct text line = { .arena = supervisor->lasting };
	failure_format(&json, &failure, false);
	failure_format(&line, &failure, supervisor->options->readable);
	traps_send(supervisor, json.data);
	supervisor->traps->blind = line.data;
}

static void summarise(const struct traps *traps, bool failed, struct text *out)
{
	for (size_t i = 0; i < traps->kept_count; i++)
		if (failed || !traps->kept[i].only_on_failure)
			text_add(out, traps->kept[i].line);
	if (traps->blind)
		text_add(out, traps->blind);
	size_t unshown = traps->unshown[0] + (failed ? traps->unshown[1] : 0);
	if (unshown)
		text_printf(out,
			    "landstrip: %zu more denials are not shown (the cap is %d); --trap-fd "
			    "gets them all\n",
			    unshown, MOST_KEPT);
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

void traps_finish(struct supervisor *supervisor, bool failed)
{
	struct traps *traps = supervisor->traps;
	while (traps_backlog(supervisor) && has_room(traps->fd, LAST_WAIT_MS))
		traps_flush(supervisor);
	drop_backlog(traps);

	struct text summary = { .arena = supervisor->lasting };
	summarise(traps, failed, &summary);
	if (summary.length)
		host_write(STDERR_FILENO, summary.data, summary.length);
	close(STDERR_FILENO);
	if (supervisor->options->trap_fd >= 0)
		close(supervisor->options->trap_fd);
	traps->fd = -1;
	traps->finished = true;
}
