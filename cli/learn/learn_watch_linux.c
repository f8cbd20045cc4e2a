/* An ordinary launch in a child, with this process as its query host. */
#include "cli/learn/learn.h"

#include <cJSON.h>
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/console.h"
#include "base/host.h"
#include "base/json.h"
#include "runtime/posix/posix.h"

enum { SIGNALLED = 128 };

/* Shared with the child, whose own status would look like the program's. */
struct outcome {
	bool failed;
	struct failure failure;
};

struct watch {
	struct lesson *lesson;
	pid_t child;
	int socket, signals;
	struct text pending; /* a line not yet complete */
};

static const char *member(const cJSON *record, const char *name)
{
	return cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(record, name));
}

static void answer(struct watch *watch, const cJSON *record)
{
	const char *state = member(record, "state"), *id = member(record, "query_id");
	struct request_seen request = {
		.operation = member(record, "operation"),
		.subject = member(record, member(record, "path") ? "path" : "target"),
		.reason = member(record, "reason"),
	};
	if (!state || !id || strcmp(state, "query") != 0)
		return;
	bool allow = request.operation && request.subject && lesson_take(watch->lesson, &request);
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
		answer(watch, record);
		cJSON_Delete(record);
	}
	pending->length -= (size_t)(line - pending->data);
	memmove(pending->data, line, pending->length + 1);
	return true;
}

/* The terminal's signals reach the child by themselves; those sent to us are passed on. */
static void relay_signal(const struct watch *watch)
{
	struct signalfd_siginfo signal;
	if (read(watch->signals, &signal, sizeof(signal)) == sizeof(signal) &&
	    signal.ssi_signo != SIGCHLD && signal.ssi_code != SI_KERNEL)
		kill(watch->child, (int)signal.ssi_signo);
}

/* Ends with the program: what it left in the background may hold the socket for ever. */
static int serve(struct watch *watch)
{
	struct pollfd events[] = { { watch->socket, POLLIN, 0 }, { watch->signals, POLLIN, 0 } };
	int status = 0;
	while (waitpid(watch->child, &status, WNOHANG) == 0) {
		if (poll(events, COUNT_OF(events), -1) < 0)
			continue;
		if (events[0].revents && !read_records(watch))
			events[0].fd = -1;
		if (events[1].revents)
			relay_signal(watch);
	}
	return WIFSIGNALED(status) ? SIGNALLED + WTERMSIG(status) : WEXITSTATUS(status);
}

static _Noreturn void launch_watched(struct launch launch, const struct lesson *lesson, int socket,
				     struct outcome *outcome)
{
	/* The stand-in is the temp folder already, and what happens in it must come as queries. */
	struct artifact artifact = *launch.artifact;
	artifact.ir.private_temp = false;
	launch.artifact = &artifact;
	if (lesson->stand_in)
		setenv("TMPDIR", lesson->stand_in, 1);
	launch.envp = host_environment(lesson->arena);
	launch.options.trap_fd = socket;
	launch.options.traps = TRAPS_ALL;
	/* No other back end would show what the command tries. */
	launch.options.backend = "landlock";
	system_launch(lesson->arena, &launch, &outcome->failure);
	outcome->failed = true;
	_exit(1);
}

static sigset_t watched_signals(void)
{
	static const int numbers[] = {
		SIGCHLD, SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2
	};
	sigset_t set;
	sigemptyset(&set);
	for (size_t i = 0; i < COUNT_OF(numbers); i++)
		sigaddset(&set, numbers[i]);
	return set;
}

static bool cannot(struct failure *failure, const char *what)
{
	return fail(failure, CODE_SUPERVISE_FAILED, "cannot %s: %s", what, strerror(errno));
}

static bool run_watched(const struct launch *launch, struct lesson *lesson, struct outcome *outcome,
			int *status)
{
	int pair[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0)
		return cannot(&outcome->failure, "make a socket pair");
	sigset_t watched = watched_signals(), before;
	signal(SIGCHLD, SIG_DFL);
	sigprocmask(SIG_BLOCK, &watched, &before);
	struct watch watch = { .lesson = lesson,
			       .socket = pair[0],
			       .pending.arena = lesson->arena };
	watch.signals = signalfd(-1, &watched, SFD_CLOEXEC);
	watch.child = watch.signals < 0 ? -1 : fork();
	if (watch.child == 0) {
		close(pair[0]);
		close(watch.signals);
		sigprocmask(SIG_SETMASK, &before, NULL);
		launch_watched(*launch, lesson, pair[1], outcome);
	}
	bool started = watch.child > 0 || cannot(&outcome->failure, "start the command");
	close(pair[1]);
	if (started)
		*status = serve(&watch);
	close(pair[0]);
	if (watch.signals >= 0)
		close(watch.signals);
	return started && !outcome->failed;
}

/*
 * The learned policy will give the command a private TMPDIR. A fresh folder in its place tells what
 * goes there from what goes to /tmp by name, which needs a rule.
 */
static void make_stand_in(struct lesson *lesson)
{
	const struct policy *policy = lesson->policy;
	const char *named = getenv("TMPDIR");
	lesson->temp =
		place_resolve(lesson->arena, &policy->place, named && *named ? named : "/tmp");
	if (!lesson->temp || !policy->ir->private_temp)
		return;
	struct verdict verdict = policy_decide(policy, OP_ALTER, lesson->temp);
	if (!verdict.allowed && !verdict.rule)
		lesson->stand_in = mkdtemp(arena_strdup(
			lesson->arena, path_join(lesson->arena, lesson->temp, "landstrip-XXXXXX")));
}

bool learn_watch(const struct launch *launch, struct lesson *lesson, int *status,
		 struct failure *failure)
{
	struct outcome *outcome = mmap(NULL, sizeof(*outcome), PROT_READ | PROT_WRITE,
				       MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (outcome == MAP_FAILED)
		return cannot(failure, "share memory");
	console_warn("the command is not confined: learning lets it do all that the policy does not "
		    "explicitly deny");
	make_stand_in(lesson);
	bool ran = run_watched(launch, lesson, outcome, status);
	temp_remove(lesson->stand_in);
	*failure = outcome->failure;
	if (failure->program)
		failure->program = launch->program;
	munmap(outcome, sizeof(*outcome));
	return ran;
}
