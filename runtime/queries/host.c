#include "runtime/queries/host.h"

#include <cJSON.h>
#include <string.h>
#include <sys/socket.h>

#include "base/json.h"
#include "base/posix/descriptors.h"
#include "base/posix/helpers.h"

static const char *member(const cJSON *trap, const char *name)
{
	return cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(trap, name));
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
	(void)send(watch->front.traps.fd, line.data, line.length, MSG_NOSIGNAL);
	arena_free(&arena);
}

static void take_trap(struct watch *watch, const cJSON *trap)
{
	const char *state = member(trap, "state");
	struct query query = {
		.id = member(trap, "query_id"),
		.operation = member(trap, "operation"),
		.subject = member(trap, member(trap, "path") ? "path" : "target"),
		.reason = member(trap, "reason"),
		.mechanism = member(trap, "mechanism"),
		.exe = member(cJSON_GetObjectItemCaseSensitive(trap, "process"), "exe"),
		.git_key = member(cJSON_GetObjectItemCaseSensitive(trap, "git_setting"), "key"),
		.git_value = member(cJSON_GetObjectItemCaseSensitive(trap, "git_setting"), "value"),
	};
	if (!state || !query.id || strcmp(state, "query") != 0)
		return;
	if (query.operation && query.subject)
		watch->take(watch, &query);
	else
		watch_answer(watch, query.id, false);
}

static void take_line(void *watch, const char *line, size_t length)
{
	cJSON *trap = cJSON_ParseWithLength(line, length);
	take_trap(watch, trap);
	cJSON_Delete(trap);
}

/* Ends with the program: what it left in the background may hold the socket for ever. */
bool watch_step(struct watch *watch, struct pollfd *events, size_t count, int timeout_ms)
{
	char chunk[16384];
	struct pollfd *traps = &watch->front.traps;
	bool running = front_step(&watch->front, events, count, timeout_ms);
	ssize_t size = traps->revents ? read(traps->fd, chunk, sizeof(chunk)) : 0;
	if (size > 0)
		lines_split(&watch->lines, chunk, (size_t)size, take_line, watch);
	else if (traps->revents)
		fd_close(&traps->fd);
	return running;
}

static _Noreturn void start_child(struct watch *watch, struct launch launch, int socket,
				  const struct user_signals *given)
{
	struct failure failure;
	close(watch->front.traps.fd);
	close(watch->front.channel);
	close(watch->front.signals);
	if (launch.collector)
		close(launch.collector->socket);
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
	reserve_closed_streams();
	signals_hold(&given);
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0 ||
	    !front_open(front, launch->collector, failure) || (front->child = fork()) < 0)
		return fail(failure, CODE_SUPERVISE_FAILED, "cannot start the command: %s",
			    strerror(errno));
	front->traps = (struct pollfd){ pair[0], POLLIN, 0 };
	if (!front->child)
		start_child(watch, *launch, pair[1], &given);
	close(pair[1]);
	close(front->far_end);
	take_part_in_job_control();
	front->is_host = true;
	watch->lines = (struct line_splitter){ .line.arena = watch->arena, .longest = SIZE_MAX };
	return true;
}
