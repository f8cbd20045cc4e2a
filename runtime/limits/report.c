#include "runtime/limits/report.h"

#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <unistd.h>

#include "base/host.h"
#include "base/json.h"
#include "policy/keys.h"

enum { READER_PATIENCE_S = 1 };

static const struct {
	const char *key, *outcome, *unit;
} limits[] = {
	[LIMIT_TIME] = { "limits.timeout", "the run was ended", " ms" },
	[LIMIT_MEMORY] = { "limits.maxMemory", "the run was ended", " bytes" },
	[LIMIT_PROCESSES] = { "limits.maxProcesses", "a new process or thread was refused", "" },
};

static const char *line_for(struct arena *arena, const struct launch *launch, enum limit limit,
			    bool readable)
{
	const struct key *key = key_named(limits[limit].key);
	uint64_t value = ir_scalar(&launch->artifact->ir, key);
	const char *message = arena_printf(arena, "%s at %s, which is %" PRIu64 "%s; %s raises it",
					   limits[limit].outcome, key->name, value,
					   limits[limit].unit, key_text(key)->flag);
	if (readable)
		return arena_printf(arena, "landstrip: %s [LIMIT_REACHED]\n", message);
	struct text out = { .arena = arena };
	json_begin_object(&out, NULL);
	json_string(&out, "kind", "limit");
	json_string(&out, "code", "LIMIT_REACHED");
	json_string(&out, "limit", key_leaf(key));
	json_number(&out, "value", (int64_t)value);
	json_string(&out, "message", message);
	json_end_object(&out);
	text_add(&out, "\n");
	return text_string(&out);
}

static bool is_socket(int fd)
{
	struct stat status;
	return !fstat(fd, &status) && S_ISSOCK(status.st_mode);
}

static void only_interrupt(int number)
{
	(void)number;
}

/* A daemon can fill the stream or stop the terminal after the poll, so a timer ends the write. */
static void write_if_read(int fd, const char *line)
{
	const struct timeval patience = { .tv_sec = READER_PATIENCE_S };
	if (poll(&(struct pollfd){ fd, POLLOUT, 0 }, 1, READER_PATIENCE_S * 1000) <= 0)
		return;
	sigset_t timer;
	sigemptyset(&timer);
	sigaddset(&timer, SIGALRM);
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = only_interrupt }, NULL);
	sigprocmask(SIG_UNBLOCK, &timer, NULL);
	setitimer(ITIMER_REAL, &(struct itimerval){ patience, patience }, NULL);
	(void)!write(fd, line, strlen(line));
	setitimer(ITIMER_REAL, &(struct itimerval){ 0 }, NULL);
}

void limit_report_early(struct arena *arena, const struct launch *launch, enum limit limit)
{
	const char *line = line_for(arena, launch, limit, false);
	if (is_socket(launch->options.trap_fd))
		send(launch->options.trap_fd, line, strlen(line), MSG_DONTWAIT | MSG_NOSIGNAL);
}

void limit_report_late(struct arena *arena, const struct launch *launch, enum limit limit)
{
	const struct run_options *options = &launch->options;
	if (options->trap_fd >= 0 && !is_socket(options->trap_fd))
		write_if_read(options->trap_fd, line_for(arena, launch, limit, false));
	write_if_read(HOST_STDERR, line_for(arena, launch, limit, options->readable));
}
