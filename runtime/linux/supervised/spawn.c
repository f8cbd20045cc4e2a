#include "runtime/linux/supervised/spawn.h"

#include <errno.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/wait.h>

enum { SPAWN_STACK = 64 * 1024 };

struct spawning {
	const struct run *run;
	const struct sigaction *child_action;
	const struct ulimits *ulimits;
	struct failure *failure;
	int listener;
	bool failed;
};

static int become_program(void *shared)
{
	struct spawning *spawning = shared;
	sigaction(SIGCHLD, spawning->child_action, NULL);
	prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0);
	if (ulimits_restore(spawning->ulimits))
		run_exec(spawning->run, &spawning->listener, spawning->failure);
	else
		fail_launch(spawning->failure, spawning->run->launch->argv[0], errno);
	spawning->failed = true;
	return 1;
}

/* Until it executes, the child shares our memory and descriptors, and so leaves us the listener. */
pid_t spawn_program(const struct run *run, const struct sigaction *child_action,
		    const struct ulimits *ulimits, int *listener, struct failure *failure)
{
	/* Not on our stack: exec unwinds nothing, and would leave a sanitizer's marks there. */
	static _Alignas(16) char stack[SPAWN_STACK];
	struct spawning spawning = { run, child_action, ulimits, failure, -1, false };
	pid_t program = clone(become_program, stack + sizeof(stack),
			      CLONE_VM | CLONE_VFORK | CLONE_FILES | SIGCHLD, &spawning);
	if (program < 0)
		fail_launch(failure, run->launch->argv[0], errno);
	if (spawning.failed)
		waitpid(program, NULL, 0);
	*listener = spawning.listener;
	return spawning.failed ? -1 : program;
}
