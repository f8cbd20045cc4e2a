#include "runtime/linux/supervised/spawn.h"

#include <errno.h>
#include <sched.h>
#include <sys/wait.h>

enum { SPAWN_STACK = 64 * 1024 };

struct spawning {
	struct program program;
	const struct user_signals *given;
	bool (*confine)(void *context, struct failure *failure);
	void *context;
	struct failure *failure;
	bool failed;
};

void signals_hold(struct user_signals *given)
{
	sigset_t all;
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &given->mask);
	given->ignores_children = signal(SIGCHLD, SIG_DFL) == SIG_IGN;
}

void signals_restore(const struct user_signals *given)
{
	if (given->ignores_children)
		signal(SIGCHLD, SIG_IGN);
	sigprocmask(SIG_SETMASK, &given->mask, NULL);
}

static int become_program(void *shared)
{
	struct spawning *spawning = shared;
	/* Once confined, this call would wait for a supervisor that is waiting for our exec. */
	if (spawning->given->ignores_children)
		signal(SIGCHLD, SIG_IGN);
	if (spawning->confine(spawning->context, spawning->failure)) {
		sigprocmask(SIG_SETMASK, &spawning->given->mask, NULL);
		program_exec(spawning->program, spawning->failure);
	}
	spawning->failed = true;
	return 1;
}

pid_t program_spawn(struct program program, const struct user_signals *given, int flags,
		    bool (*confine)(void *context, struct failure *failure), void *context,
		    struct failure *failure)
{
	/* Not on our stack: exec unwinds nothing, and would leave a sanitizer's marks there. */
	static _Alignas(16) char stack[SPAWN_STACK];
	struct spawning spawning = { program, given, confine, context, failure, false };
	pid_t child = clone(become_program, stack + sizeof(stack),
			    CLONE_VM | CLONE_VFORK | flags | SIGCHLD, &spawning);
	if (child < 0)
		fail_launch(failure, program.argv[0], errno);
	if (spawning.failed)
		waitpid(child, NULL, 0);
	return spawning.failed ? -1 : child;
}
