/* The proxy of a launch as a process beside the program, which can neither see nor wait for it. */
#include "runtime/proxy/process.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/console.h"
#include "base/host.h"
#include "base/posix/descriptors.h"
#include "base/posix/helpers.h"
#include "broker/denial_lines.h"
#include "broker/proxy/agent.h"
#include "policy/secret_variables.h"
#include "runtime/posix/channel.h"
#include "runtime/system.h"

enum { OURS, THEIRS };

struct daemon {
	struct arena *arena;
	const struct ir *ir;
	struct server server;
	struct run_options options;
	pid_t front;
	/* On macOS the front becomes the program, whose exec closes both sockets. */
	bool front_execs;
	/* It carries the start-up result and then proxy calls, until the last confined process ends. */
	int proxy_socket[2];
	int traps[2]; /* takes the place of a trap socket; -1 without one */
	int watch, screen;
	bool relaying;
	atomic_int duties; /* the proxy exits when both of those sockets have ended */
};

static bool fail_errno(struct failure *failure, const char *action)
{
	return fail_setup(failure, "proxy", "cannot %s: %s", action, strerror(errno));
}

static bool make_pair(int pair[2], struct failure *failure)
{
	return !socketpair(AF_UNIX, SOCK_STREAM, 0, pair) ||
	       fail_errno(failure, "make a socket pair for the proxy");
}

static bool detach(struct daemon *daemon, struct failure *failure)
{
	step_back(FDS(STDERR_FILENO, daemon->server.vault.trust_lock, daemon->server.listener,
		      daemon->options.trap_fd, daemon->proxy_socket[OURS], daemon->traps[OURS],
		      daemon->options.events ? daemon->options.events : -1));
	if (open("/dev/null", O_RDWR) != STDIN_FILENO || dup(STDIN_FILENO) < 0)
		return fail_errno(failure, "detach the proxy");
	daemon->server.reporter.lines.screen = daemon->screen = screen_open();
	daemon->watch = process_watch(daemon->front);
	daemon->server.agent = agent_hold(daemon->server.network);
	return daemon->watch >= 0 || fail_errno(failure, "watch the program from the proxy");
}

static bool confine(const struct daemon *daemon, struct failure *failure)
{
	errno = 0;
	if (server_process_confine(daemon->server.agent, failure))
		return true;
	/* The run then falls back to mounts, and no rule of its policy rests on this. */
	bool expected = errno == ENOSYS && daemon->options.enforcement != ENFORCE_STRICT;
	if (!expected && daemon->options.enforcement != ENFORCE_BEST_EFFORT)
		return false;
	console_warn(arena_printf(daemon->arena, "not enforced: %s", failure->message));
	return true;
}

static void route_answers(void *argument)
{
	struct daemon *daemon = argument;
	reporter_read_answers(&daemon->server.reporter, daemon->options.trap_fd,
			      daemon->traps[OURS]);
	shutdown(daemon->traps[OURS], SHUT_WR);
}

/* Whoever reads our stderr or trap pipe is waiting for its end once the program has ended. */
static void release_pipes(void *argument)
{
	struct daemon *daemon = argument;
	await_readable(daemon->watch);
	reporter_release(&daemon->server.reporter);
	if (daemon->screen >= 0)
		close(daemon->screen);
	dup2(STDIN_FILENO, STDERR_FILENO);
	if (daemon->options.trap_fd >= 0 && !daemon->relaying)
		dup2(STDIN_FILENO, daemon->options.trap_fd);
}

static void end_duty(struct daemon *daemon)
{
	if (--daemon->duties)
		return;
	/* release_pipes may not get to it before the exit. */
	reporter_release(&daemon->server.reporter);
	_exit(0);
}

static void run_proxy_calls(void *argument)
{
	struct daemon *daemon = argument;
	proxy_calls_serve(&daemon->server, daemon->proxy_socket[OURS]);
	end_duty(daemon);
}

static bool start(struct daemon *daemon, struct failure *failure)
{
	server_process_prepare();
	daemon->server.reporter.answers = daemon->relaying;
	if (!proxy_fetch_keys(daemon->arena, daemon->ir, daemon->server.port, &daemon->server.vault,
			      failure))
		return false;
	variables_erase_secrets(daemon->arena, daemon->ir, host_environment(daemon->arena));
	if (!detach(daemon, failure) || !confine(daemon, failure) ||
	    !server_start(daemon->arena, &daemon->server, failure))
		return false;
	return ((!daemon->relaying || thread_start(route_answers, daemon)) &&
		thread_start(release_pipes, daemon) && thread_start(run_proxy_calls, daemon)) ||
	       fail_setup(failure, "proxy", "the proxy cannot start a thread");
}

static _Noreturn void daemon_main(struct daemon *daemon)
{
	struct failure failure;
	if (!start(daemon, &failure))
		channel_fail(daemon->proxy_socket[OURS], &failure);
	struct text lines = { .arena = daemon->arena };
	for (size_t i = 0; i < daemon->server.vault.variables.count; i++)
		text_add_bytes(&lines, daemon->server.vault.variables.items[i],
			       strlen(daemon->server.vault.variables.items[i]) + 1);
	message_send(daemon->proxy_socket[OURS], MESSAGE_READY, (int)lines.length);
	host_write(daemon->proxy_socket[OURS], text_string(&lines), lines.length);
	if (daemon->relaying)
		reporter_relay_traps(&daemon->server.reporter, daemon->traps[OURS]);
	if (daemon->front_execs)
		await_readable(daemon->watch);
	if (daemon->relaying)
		shutdown(daemon->options.trap_fd, SHUT_RDWR);
	end_duty(daemon);
	for (;;)
		pause();
}

/* Only the proxy has seen the keys, so it makes their stand-ins, and sends those variables. */
static bool hear_ready(struct arena *arena, int socket, struct strings *variables,
		       struct failure *failure)
{
	struct message heard = message_receive(socket, failure);
	size_t size = (size_t)heard.value;
	char *lines = arena_alloc(arena, size + 1, 1);
	if (heard.type != MESSAGE_READY ||
	    (size && recv(socket, lines, size, MSG_WAITALL) != heard.value))
		return fail_setup(failure, "proxy", "%s",
				  heard.type == MESSAGE_FAILED
					  ? failure->message
					  : "the proxy ended before it was ready");
	for (const char *at = lines; *at; at += strlen(at) + 1)
		strings_add(arena, variables, at);
	return true;
}

static bool await_proxy(struct arena *arena, const struct launch *launch, struct failure *failure)
{
	return hear_ready(arena, launch->proxy_socket, &(struct strings){ 0 }, failure);
}

/* In a kernel session of its own, the proxy outlives a Ctrl-C that the program survives. */
static bool fork_daemon(struct daemon *daemon, struct failure *failure)
{
	pid_t forked = daemon->front_execs ? fork_detached() : helper_fork();
	if (forked < 0)
		return fail_errno(failure, "start the proxy");
	if (forked == 0)
		daemon_main(daemon);
	close(daemon->server.listener);
	close(daemon->proxy_socket[OURS]);
	/* The child shares the pages so far, and each that we wrote to would be copied. */
	arena_expect_much(daemon->arena);
	return true;
}

/* Under the same number, so that all that would have written to the host now writes to us. */
static bool divert_traps(const struct daemon *daemon, struct failure *failure)
{
	if (dup2(daemon->traps[THEIRS], daemon->options.trap_fd) < 0)
		return fail_errno(failure, "pass traps through the proxy");
	close(daemon->traps[OURS]);
	close(daemon->traps[THEIRS]);
	return true;
}

static bool takes_queries(const struct run_options *options)
{
	struct stat status;
	return options->trap_fd >= 0 && options->traps != TRAPS_NONE &&
	       fstat(options->trap_fd, &status) == 0 && S_ISSOCK(status.st_mode);
}

bool proxy_spawn(struct arena *arena, struct launch *launch, struct proxy_address *address,
		 struct failure *failure)
{
	struct daemon daemon = { .arena = arena,
				 .ir = &launch->artifact->ir,
				 .server.reporter = reporter_of_launch(arena, launch),
				 .options = launch->options,
				 .front = launch->host_channel ? getppid() : getpid(),
				 .front_execs = system_target() != TARGET_LINUX,
				 .traps = { -1, -1 },
				 .duties = 2,
				 .relaying = takes_queries(&launch->options) };
	reserve_closed_streams();
	if (!server_open(arena, &launch->artifact->ir, 0, &daemon.server, failure) ||
	    !make_pair(daemon.proxy_socket, failure) ||
	    (daemon.relaying && !make_pair(daemon.traps, failure)) ||
	    !fork_daemon(&daemon, failure))
		return false;
	launch->proxy_socket = daemon.proxy_socket[THEIRS];
	if (!daemon.ir->environment.credentials.count)
		launch->await_proxy = await_proxy;
	else if (!hear_ready(arena, launch->proxy_socket, &daemon.server.vault.variables, failure))
		return false;
	*address = (struct proxy_address){ daemon.server.port, daemon.server.token,
					   daemon.server.vault };
	return !daemon.relaying || divert_traps(&daemon, failure);
}
