#include "runtime/queries/host.h"

#include <cJSON.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/json.h"
#include "base/linux/fd.h"
#include "base/posix/helpers.h"

enum { SIGNALLED = 128 };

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

/* Ends with the program: what it left in the background may hold the socket for ever. */
bool watch_step(struct watch *watch, struct pollfd *events, size_t count, int timeout_ms)
{
	struct pollfd all[FRONT_MOST_EVENTS] = { { watch->socket, POLLIN, 0 } };
	for (size_t i = 0; i < count; i++)
		all[1 + i] = events[i];
	bool running = front_step(&watch->front, all, 1 + count, timeout_ms);
	for (size_t i = 0; i < count; i++)
		events[i] = all[1 + i];
	if (all[0].revents && !read_records(watch))
		fd_close(&watch->socket);
	return running;
}

int watch_shell_status(int status)
{
	return WIFSIGNALED(status) ? SIGNALLED + WTERMSIG(status) : WEXITSTATUS(status);
}

static _Noreturn void start_child(struct watch *watch, struct launch launch, int socket,
				  const struct user_signals *given)
{
	struct failure failure;
	close(watch->socket);
	close(watch->front.channel);
	close(watch->front.signals);
	signals_restore(given);
	launch.options.trap_fd = socket;
	launch.queried = true;
	launch.host_channel = watch->front.far_end;
	watch->start(watch->context, launch, &failure);
	/* This closes the channel, so the report goes through a copy among the standard streams. */
	dup2(launch.host_channel, STDIN_FILENO);
	helpers_wait();
	channel_fail(STDIN_FILENO, &failure);
}

/* The host uses the terminal, so it must stop and go on as any job does. */
static void take_part_in_job_control(void)
{
	static const int numbers[] = { SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT };
	sigset_t set;
	sigemptyset(&set);
	for (size_t i = 0; i < COUNT_OF(numbers); i++)
		sigaddset(&set, numbers[i]);
	sigprocmask(SIG_UNBLOCK, &set, NULL);
}

bool watch_start(struct watch *watch, const struct launch *launch, struct failure *failure)
{
	struct front *front = &watch->front;
	struct user_signals given;
	int pair[2];
	signals_hold(&given);
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0 || !front_open(front) ||
	    (front->child = fork()) < 0)
		return fail(failure, CODE_SUPERVISE_FAILED, "cannot start the command: %s",
			    strerror(errno));
	watch->socket = pair[0];
	if (!front->child)
		start_child(watch, *launch, pair[1], &given);
	close(pair[1]);
	close(front->far_end);
	take_part_in_job_control();
	front->is_host = true;
	watch->pending.arena = watch->arena;
	return true;
}

bool watch_finish(struct watch *watch, int *status, struct failure *failure)
{
	fd_close(&watch->socket);
	fd_close(&watch->front.channel);
	fd_close(&watch->front.signals);
	*status = watch->front.ending.value;
	*failure = watch->front.failure;
	return watch->front.ending.type != MESSAGE_FAILED;
}
