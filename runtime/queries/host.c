#include "runtime/queries/host.h"

#include <cJSON.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/json.h"
#include "base/linux/fd.h"

enum { SIGNALLED = 128, OWN_EVENTS = 2 };

/* Shared with the child, whose own status would look like the program's. */
struct outcome {
	bool failed;
	struct failure failure;
};

static const char *member(const cJSON *record, const char *name)
{
	return cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(record, name));
}

void watch_answer(const struct watch *watch, const char *id, bool allow)
{
	struct arena arena = { 0 };
	struct text line = { .arena = &arena };
	json_begin_object(&line, NULL);
	json_string(&line, "query_id", id);
	json_string(&line, "action", allow ? "allow" : "deny");
	json_end_object(&line);
	text_add(&line, "\n");
	/* A launch that has gone needs no answer, and one that misses it denies. */
	(void)send(watch->socket, line.data, line.length, MSG_NOSIGNAL);
	arena_free(&arena);
}

static void take_record(struct watch *watch, const cJSON *record)
{
	const char *state = member(record, "state");
	struct query query = {
		.id = member(record, "query_id"),
		.operation = member(record, "operation"),
		.subject = member(record, member(record, "path") ? "path" : "target"),
		.reason = member(record, "reason"),
		.mechanism = member(record, "mechanism"),
		.exe = member(cJSON_GetObjectItemCaseSensitive(record, "process"), "exe"),
	};
	if (!state || !query.id || strcmp(state, "query") != 0)
		return;
	if (query.operation && query.subject)
		watch->take(watch, &query);
	else
		watch_answer(watch, query.id, false);
}

static bool read_records(struct watch *watch)
{
	char chunk[16384];
	ssize_t count = read(watch->socket, chunk, sizeof(chunk));
	if (count <= 0)
		return count < 0 && errno == EINTR;
	struct text *pending = &watch->pending;
	text_add_bytes(pending, chunk, (size_t)count);
	char *line = pending->data;
	for (char *end; (end = strchr(line, '\n')); line = end + 1) {
		cJSON *record = cJSON_ParseWithLength(line, (size_t)(end - line));
		take_record(watch, record);
		cJSON_Delete(record);
	}
	pending->length -= (size_t)(line - pending->data);
	memmove(pending->data, line, pending->length + 1);
	return true;
}

/* The terminal's signals reach the child by themselves; those sent to us are passed on. */
static void take_signal(struct watch *watch)
{
	struct signalfd_siginfo signal;
	if (read(watch->signals, &signal, sizeof(signal)) != sizeof(signal))
		return;
	if (signal.ssi_signo == SIGWINCH)
		watch->resized = true;
	else if (signal.ssi_signo != SIGCHLD && signal.ssi_code != SI_KERNEL)
		kill(watch->child, (int)signal.ssi_signo);
}

/* Ends with the program: what it left in the background may hold the socket for ever. */
bool watch_step(struct watch *watch, struct pollfd *events, size_t count, int timeout_ms)
{
	struct pollfd all[OWN_EVENTS + WATCH_MOST_EVENTS] = { { watch->socket, POLLIN, 0 },
							      { watch->signals, POLLIN, 0 } };
	for (size_t i = 0; i < count; i++)
		all[OWN_EVENTS + i] = (struct pollfd){ events[i].fd, events[i].events, 0 };
	poll(all, OWN_EVENTS + count, timeout_ms);
	for (size_t i = 0; i < count; i++)
		events[i] = all[OWN_EVENTS + i];
	if (all[0].revents && !read_records(watch))
		fd_close(&watch->socket);
	if (all[1].revents)
		take_signal(watch);
	if (waitpid(watch->child, &watch->status, WNOHANG | WUNTRACED) == 0)
		return true;
	return watch->stopped = WIFSTOPPED(watch->status);
}

int watch_shell_status(int status)
{
	return WIFSIGNALED(status) ? SIGNALLED + WTERMSIG(status) : WEXITSTATUS(status);
}

sigset_t watch_signals(void)
{
	static const int numbers[] = { SIGCHLD, SIGINT,  SIGQUIT, SIGTERM,
				       SIGHUP,  SIGUSR1, SIGUSR2, SIGWINCH };
	sigset_t set;
	sigemptyset(&set);
	for (size_t i = 0; i < COUNT_OF(numbers); i++)
		sigaddset(&set, numbers[i]);
	return set;
}

static _Noreturn void start_child(struct watch *watch, struct launch launch, int socket)
{
	close(watch->socket);
	close(watch->signals);
	launch.options.trap_fd = socket;
	launch.queried = true;
	watch->start(watch->context, launch, &watch->outcome->failure);
	watch->outcome->failed = true;
	_exit(1);
}

static bool cannot(struct failure *failure, const char *what)
{
	return fail(failure, CODE_SUPERVISE_FAILED, "cannot %s: %s", what, strerror(errno));
}

bool watch_start(struct watch *watch, const struct launch *launch, struct failure *failure)
{
	int pair[2];
	watch->outcome = mmap(NULL, sizeof(*watch->outcome), PROT_READ | PROT_WRITE,
			      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (watch->outcome == MAP_FAILED)
		return cannot(failure, "share memory");
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0)
		return cannot(failure, "make a socket pair");
	AUTO_CLOSE int theirs = pair[1];
	sigset_t watched = watch_signals(), before;
	signal(SIGCHLD, SIG_DFL);
	sigprocmask(SIG_BLOCK, &watched, &before);
	watch->socket = pair[0];
	watch->pending.arena = watch->arena;
	watch->signals = signalfd(-1, &watched, SFD_CLOEXEC);
	watch->child = watch->signals < 0 ? -1 : fork();
	if (watch->child == 0) {
		sigprocmask(SIG_SETMASK, &before, NULL);
		start_child(watch, *launch, theirs);
	}
	return watch->child > 0 || cannot(failure, "start the command");
}

bool watch_finish(struct watch *watch, const struct launch *launch, struct failure *failure)
{
	bool ran = !watch->outcome->failed;
	*failure = watch->outcome->failure;
	if (failure->program)
		failure->program = launch->program;
	munmap(watch->outcome, sizeof(*watch->outcome));
	fd_close(&watch->socket);
	fd_close(&watch->signals);
	return ran;
}
