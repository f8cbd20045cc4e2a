/* The first process of the pid namespace: it starts the program, and stands between it and the front. */
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/linux/fd.h"
#include "runtime/linux/confine.h"
#include "runtime/linux/mounts/inside.h"
#include "runtime/linux/supervised/channel.h"
#include "runtime/linux/supervised/job.h"
#include "runtime/posix/posix.h"

enum { PROGRAM_STACK = 64 * 1024, WAKE_AGAIN_MS = 10 };

struct init {
	const struct init_settings *settings;
	int ruleset, shared_memory;
	char **argv, **envp, **shell_argv;
	struct failure failure;
	bool failed;
	struct front_job program;
};

_Noreturn void init_fail(const struct init_settings *settings, const struct failure *failure)
{
	message_send(settings->plain.channel, MESSAGE_FAILED, 0);
	send(settings->plain.channel, failure, sizeof(*failure), MSG_NOSIGNAL);
	_exit(1);
}

static void grant_each(struct arena *arena, struct plan *plan, struct strings paths,
		       uint64_t rights)
{
	for (size_t i = 0; (rights & plan->handled_fs) && i < paths.count; i++) {
		struct stat status;
		bool file = !stat(paths.items[i], &status) && !S_ISDIR(status.st_mode);
		*arena_push(arena, plan->grants, plan->grant_count) =
			(struct grant){ .path = paths.items[i],
					.rights = rights & plan->handled_fs &
						  (file ? FS_ON_FILES : rights) };
	}
}

/* It is made in here, since some of the folders that it names exist nowhere else. */
static int make_ruleset(struct arena *arena, const struct init_settings *settings,
			struct failure *failure)
{
	struct plan plan = { .handled_fs = settings->plain.handled_fs,
			     .scoped = settings->plain.scoped };
	struct run_options options = { .inherit = (int *)settings->inherit.data,
				       .inherit_count = settings->inherit.size / sizeof(int) };
	grant_each(arena, &plan, (struct strings){ (const char *[]){ "/" }, 1 }, FS_REFER);
	grant_each(arena, &plan, settings->writable, ~(uint64_t)FS_RESOLVE_UNIX);
	if (settings->plain.nameless_in_tmp)
		grant_each(arena, &plan, (struct strings){ (const char *[]){ "/tmp" }, 1 },
			   FS_WRITE_FILE | FS_TRUNCATE);
	grant_each(arena, &plan, settings->sockets, FS_RESOLVE_UNIX);
	return landlock_ruleset(&plan, &options, failure);
}

static char **terminated(struct arena *arena, const char **items, size_t count)
{
	char **words = arena_array(arena, char *, count + 1);
	for (size_t i = 0; i < count; i++)
		words[i] = (char *)items[i];
	return words;
}

/*
 * Closing on exec is too late. The kernel first opens the program and its interpreter, and a name
 * in /proc/self/fd would let it find them on the mounts outside.
 */
static bool close_unnamed(const struct init_settings *settings, struct failure *failure)
{
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) == FD_CLOEXEC)
			close(fd);
	return close_all_but((int *)settings->inherit.data, settings->inherit.size / sizeof(int),
			     false) ||
	       fail_setup(failure, "mounts", "cannot close the other descriptors: %s",
			  strerror(errno));
}

static int become_program(void *shared)
{
	struct init *init = shared;
	const struct init_settings *settings = init->settings;
	struct ir ir = { .network.allow_all = settings->plain.whole_network };
	if (confine_thread(&(struct policy){ .ir = &ir }, &(struct plan){ 0 }, init->ruleset,
			   settings->filter, &init->failure) == 0 &&
	    close_unnamed(settings, &init->failure)) {
		signal(SIGCHLD, settings->plain.ignores_children ? SIG_IGN : SIG_DFL);
		sigprocmask(SIG_SETMASK, &settings->plain.signal_mask, NULL);
		fail_launch(&init->failure, init->argv[0],
			    posix_exec(settings->command.items[0], init->argv, init->envp,
				       init->shell_argv));
	}
	init->failed = true;
	return 1;
}

/* Until it executes, the child shares our memory, and so can leave its failure there. */
static bool start_program(struct arena *arena, struct init *init)
{
	static _Alignas(16) char stack[PROGRAM_STACK];
	const struct init_settings *settings = init->settings;
	init->argv = terminated(arena, settings->command.items + 1, settings->command.count - 1);
	init->envp = terminated(arena, settings->environment.items, settings->environment.count);
	init->shell_argv = posix_shell_argv(arena, settings->command.items[0], init->argv);
	if (settings->plain.handled_fs &&
	    (init->ruleset = make_ruleset(arena, settings, &init->failure)) < 0)
		return false;
	init->program.pid = clone(become_program, stack + sizeof(stack),
				  CLONE_VM | CLONE_VFORK | SIGCHLD, init);
	return init->program.pid < 0 ? fail_launch(&init->failure, init->argv[0], errno)
				     : !init->failed;
}

/* Returns false when no process is left. */
static bool reap(struct init *init)
{
	int status = 0;
	int ending = -1;
	pid_t pid = 0;
	while ((pid = waitpid(-1, &status, WNOHANG | WUNTRACED | WCONTINUED | __WALL)) > 0)
		if (pid == init->program.pid && job_note_status(&init->program, status))
			ending = status;
	if (pid < 0 && init->shared_memory >= 0) {
		if (!shared_memory_keep(init->shared_memory, &init->failure))
			init_fail(init->settings, &init->failure);
		fd_close(&init->shared_memory);
	}
	if (ending != -1)
		message_send(init->program.channel, pid < 0 ? MESSAGE_ALL_EXITED : MESSAGE_EXITED,
			     ending);
	return pid == 0;
}

static void serve(struct init *init, int children)
{
	for (bool heard = false;;) {
		bool alive = reap(init);
		if (heard)
			job_hear_front(&init->program);
		bool wake = job_left_front_stopped(&init->program);
		if (!alive && !wake)
			return;
		struct pollfd watched[] = { { init->program.channel, POLLIN, 0 },
					    { children, POLLIN, 0 } };
		struct signalfd_siginfo signal;
		if (!poll(watched, COUNT_OF(watched), wake ? WAKE_AGAIN_MS : -1))
			(void)!write(init->settings->plain.alarm, "", 1);
		(void)!read(children, &signal, sizeof(signal));
		heard = watched[0].revents;
	}
}

/* Holds on to nothing of the user's, and leaves the group that a job's SIGKILL goes to. */
static void step_back(const struct init_settings *settings, int children)
{
	int keep[] = { settings->plain.channel, settings->plain.alarm, settings->plain.forwarder,
		       settings->plain.shared_memory, children };
	close_all_but(keep, COUNT_OF(keep), false);
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		close(fd);
	setsid();
}

_Noreturn void init_run(struct arena *arena, const struct init_settings *settings)
{
	struct init init = { .settings = settings,
			     .ruleset = -1,
			     .shared_memory = settings->plain.shared_memory,
			     .program.channel = settings->plain.channel };
	sigset_t child;
	sigemptyset(&child);
	sigaddset(&child, SIGCHLD);
	int children = signalfd(-1, &child, SFD_CLOEXEC | SFD_NONBLOCK);
	/* This process has no filter, so the command must not be able to trace it. */
	if (children < 0 || prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) < 0) {
		fail_setup(&init.failure, "mounts", "cannot prepare the sandbox's init: %s",
			   strerror(errno));
		init_fail(settings, &init.failure);
	}
	if (!forwarder_supply(settings, &init.failure) || !start_program(arena, &init))
		init_fail(settings, &init.failure);
	step_back(settings, children);
	serve(&init, children);
	_exit(0);
}
