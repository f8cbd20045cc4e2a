/* The supervisor's life: it starts the program, then watches its children, the front and the host. */
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>

#include "runtime/linux/supervised/session.h"
#include "broker/supervisor/supervisor.h"
#include "runtime/linux/confine.h"
#include "runtime/posix/posix.h"

enum { SPAWN_STACK = 64 * 1024, NANOSECONDS_A_MS = 1000000 };
enum watch { CHILDREN, FRONT, WAKE, HOST, FIRST_CALL, WATCH_COUNT };

struct life {
	struct supervisor supervisor;
	struct session *session;
	struct sigaction child_action; /* the user's, for SIGCHLD */
	struct failure failure;
	bool failed;
	pid_t program; /* 0 once it has ended */
	int channel, children;
	bool dispatching, alone;
	bool program_stopped;
	bool front_resumed; /* and the SIGCONT that did it has yet to come */
	int front_stops;    /* those that the front has been told of, and has not come out of */
	int64_t next_tick;
};

static bool keep_only_ours(const struct life *life)
{
	const struct launch *launch = life->session->launch;
	const int ours[] = { life->channel, life->session->ruleset, launch->options.trap_fd,
			     launch->lifeline };
	size_t count = launch->options.inherit_count;
	int *keep = arena_array(life->session->arena, int, count + COUNT_OF(ours));
	for (size_t i = 0; i < count; i++)
		keep[i] = launch->options.inherit[i];
	memcpy(keep + count, ours, sizeof(ours));
	return close_all_but(keep, count + COUNT_OF(ours), false);
}

/* Under a /proc of another pid namespace, we would examine the wrong processes. */
static bool proc_is_ours(pid_t pid)
{
	char name[16] = "";
	return readlink("/proc/self", name, sizeof(name) - 1) > 0 && strtol(name, NULL, 10) == pid;
}

static bool prepare(struct life *life)
{
	struct supervisor *supervisor = &life->supervisor;
	struct sigaction by_default = { .sa_handler = SIG_DFL };
	sigset_t child;
	sigemptyset(&child);
	sigaddset(&child, SIGCHLD);
	if (!proc_is_ours(supervisor->pid))
		return fail_setup(&life->failure, "seccomp",
				  "the supervisor needs /proc, mounted for this pid namespace");
	if (!keep_only_ours(life) || prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) < 0 ||
	    sigaction(SIGCHLD, &by_default, &life->child_action) < 0 ||
	    (life->children = signalfd(-1, &child, SFD_CLOEXEC | SFD_NONBLOCK)) < 0 ||
	    (supervisor->wake = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) < 0)
		return fail_setup(&life->failure, "seccomp", "cannot start the supervisor: %s%s",
				  strerror(errno),
				  errno == EMFILE ? "; raise the limit with ulimit -n" : "");
	return confine_supervisor(supervisor->policy, supervisor->plan, &life->failure);
}

static int become_program(void *shared)
{
	struct life *life = shared;
	sigaction(SIGCHLD, &life->child_action, NULL);
	prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0);
	session_exec(life->session, &life->supervisor.listener, &life->failure);
	life->failed = true;
	return 1;
}

/* Until it executes, the child shares our memory and descriptors, and so leaves us the listener. */
static bool spawn(struct life *life)
{
	/* Not on our stack: exec unwinds nothing, and would leave a sanitizer's marks there. */
	static _Alignas(16) char stack[SPAWN_STACK];
	life->program = clone(become_program, stack + sizeof(stack),
			      CLONE_VM | CLONE_VFORK | CLONE_FILES | SIGCHLD, life);
	if (life->program < 0)
		return fail_launch(&life->failure, life->session->launch->argv[0], errno);
	if (life->failed)
		waitpid(life->program, NULL, 0);
	return !life->failed;
}

static void raise_descriptor_limit(void)
{
	struct rlimit limit;
	if (getrlimit(RLIMIT_NOFILE, &limit) < 0)
		return;
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
}

/* Holds on to nothing of the user's but stderr and the trap descriptor. */
static void step_back(struct life *life)
{
	struct supervisor *supervisor = &life->supervisor;
	const struct run_options *options = supervisor->options;
	raise_descriptor_limit();
	owned_init(supervisor);
	traps_init(supervisor);
	queries_init(supervisor);
	close(life->session->ruleset);
	close(STDIN_FILENO);
	close(STDOUT_FILENO);
	for (size_t i = 0; i < options->inherit_count; i++)
		if (options->inherit[i] > STDERR_FILENO)
			close(options->inherit[i]);
	(void)!chdir("/");
	/* Out of the group, a SIGKILL or SIGSTOP meant for the job leaves us to clean up. */
	setsid();
	if (!supervisor->plan->kernel.landlock_abi)
		prctl(PR_SET_DUMPABLE, 0, 0, 0, 0);
}

static void end_program(struct life *life, int status, bool alone)
{
	queries_close(&life->supervisor);
	traps_finish(&life->supervisor, status != 0);
	message_send(life->channel, alone ? MESSAGE_ALL_EXITED : MESSAGE_EXITED, status);
	life->program = 0;
	life->program_stopped = false;
}

static void note_stop(struct life *life, int status)
{
	life->program_stopped = WIFSTOPPED(status);
	if (!life->program_stopped)
		return;
	life->front_stops++;
	message_send(life->channel, MESSAGE_STOPPED, WSTOPSIG(status));
}

static void remove_temp(struct life *life)
{
	temp_remove(life->session->policy.place.private_temp);
	life->session->policy.place.private_temp = NULL;
}

static void reap(struct life *life)
{
	struct signalfd_siginfo signal;
	(void)!read(life->children, &signal, sizeof(signal));
	int ending = -1;
	int status = 0;
	pid_t pid = 0;
	while ((pid = waitpid(-1, &status, WNOHANG | WUNTRACED | WCONTINUED | __WALL)) > 0) {
		if (pid == life->program && (WIFEXITED(status) || WIFSIGNALED(status)))
			ending = status;
		else if (pid == life->program)
			note_stop(life, status);
	}
	life->alone = pid < 0;
	if (life->alone)
		remove_temp(life);
	if (ending != -1)
		end_program(life, ending, life->alone);
}

static void pass_signal(const struct life *life, struct message message)
{
	pid_t group = message.type == MESSAGE_TERMINAL_SIGNAL ? getpgid(life->program) : 0;
	if (message.type == MESSAGE_SIGNAL)
		kill(life->program, message.value);
	/* Started alone it would have led the foreground group, so a group of its own counts as that. */
	else if (group == life->program && group != life->session->front_group)
		kill(-group, message.value);
}

/* A SIGCONT that the whole group got must not, arriving again, undo a stop that came after it. */
static bool is_outdated(struct life *life, struct message message)
{
	if (message.value != SIGCONT)
		return false;
	reap(life);
	bool had_it = life->front_resumed && !life->program_stopped;
	life->front_resumed = false;
	return had_it || life->front_stops > 0;
}

static void hear_front(struct life *life)
{
	struct message message;
	if (recv(life->channel, &message, sizeof(message), 0) != sizeof(message)) {
		/* SIGKILL is the one signal that the front cannot pass on. */
		if (life->program)
			kill(life->program, SIGKILL);
		fd_close(&life->channel);
		life->front_stops = 0;
	} else if (message.type == MESSAGE_RESUMED) {
		life->front_stops--;
		life->front_resumed = true;
	} else if (!is_outdated(life, message) && life->program) {
		pass_signal(life, message);
	}
}

static bool front_needs_waking(const struct life *life)
{
	return life->front_stops && !life->program_stopped && getppid() == life->session->front;
}

static int64_t now_ms(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return (int64_t)now.tv_sec * 1000 + now.tv_nsec / NANOSECONDS_A_MS;
}

/* Returns how long the loop may sleep. */
static int tick(struct life *life)
{
	struct supervisor *supervisor = &life->supervisor;
	if (!supervisor->jobs && !queries_waiting(supervisor) && !front_needs_waking(life))
		return -1;
	int64_t now = now_ms();
	if (now >= life->next_tick) {
		life->next_tick = now + TICK_MS;
		supervisor->ticks++;
		jobs_tick(supervisor);
		queries_tick(supervisor);
		/* Repeated until it answers, since it may not have stopped itself yet. */
		if (front_needs_waking(life))
			kill(life->session->front, SIGCONT);
	}
	return (int)(life->next_tick - now);
}

static void choose_watches(const struct life *life, struct pollfd *watched)
{
	const struct supervisor *supervisor = &life->supervisor;
	short host = (short)((queries_open(supervisor) ? POLLIN : 0) |
			     (traps_backlog(supervisor) ? POLLOUT : 0));
	watched[CHILDREN] = (struct pollfd){ life->children, POLLIN, 0 };
	watched[FRONT] = (struct pollfd){ life->channel, POLLIN, 0 };
	watched[WAKE] = (struct pollfd){ supervisor->wake, POLLIN, 0 };
	watched[HOST] = (struct pollfd){ host ? supervisor->options->trap_fd : -1, host, 0 };
	watched[FIRST_CALL] =
		(struct pollfd){ life->dispatching ? -1 : supervisor->listener, POLLIN, 0 };
}

static void handle_events(struct life *life, const struct pollfd *watched)
{
	struct supervisor *supervisor = &life->supervisor;
	uint64_t count;
	if (watched[WAKE].revents)
		(void)!read(supervisor->wake, &count, sizeof(count));
	life->dispatching |= watched[FIRST_CALL].revents != 0;
	if ((watched[FIRST_CALL].revents & POLLIN) && !dispatch_start(supervisor))
		_exit(1);
	/* The last confined process is ending, and the kernel takes a while to clear it away. */
	if (watched[FIRST_CALL].revents == POLLHUP) {
		remove_temp(life);
		fd_close(&supervisor->listener);
	}
	if (watched[HOST].revents) {
		traps_flush(supervisor);
		if (queries_open(supervisor))
			queries_read(supervisor);
	}
	if (watched[FRONT].revents)
		hear_front(life);
	if (watched[CHILDREN].revents)
		reap(life);
}

static void watch(struct life *life)
{
	struct pollfd watched[WATCH_COUNT];
	pthread_mutex_lock(&life->supervisor.lock);
	while (!life->alone || front_needs_waking(life)) {
		int timeout = tick(life);
		choose_watches(life, watched);
		pthread_mutex_unlock(&life->supervisor.lock);
		int ready = poll(watched, WATCH_COUNT, timeout);
		pthread_mutex_lock(&life->supervisor.lock);
		if (ready > 0)
			handle_events(life, watched);
	}
}

_Noreturn void supervisor_run(struct session *session, int channel)
{
	struct life life = { .session = session, .channel = channel };
	life.supervisor = (struct supervisor){ .lock = PTHREAD_MUTEX_INITIALIZER,
					       .policy = &session->policy,
					       .plan = &session->plan,
					       .options = &session->launch->options,
					       .lasting = session->arena,
					       .pid = getpid() };
	if (!prepare(&life) || !spawn(&life)) {
		/* Its pointers lead to memory from before the fork, which the front has too. */
		message_send(channel, MESSAGE_FAILED, 0);
		send(channel, &life.failure, sizeof(life.failure), MSG_NOSIGNAL);
		_exit(1);
	}
	step_back(&life);
	watch(&life);
	_exit(0);
}
