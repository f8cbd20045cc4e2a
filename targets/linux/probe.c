/* Features are asked of the running kernel, never inferred from its version. */
#include <errno.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "targets/linux/plan.h"

/* Weak, so that the test build alone can put a lower ABI in its place. */
__attribute__((weak)) int kernel_limit_abi(int probed)
{
	return probed;
}

/* The kernel checks the flags before it reads the program, so nothing is loaded. */
static bool takes_flags(unsigned flags)
{
	return syscall(SYS_seccomp, SECCOMP_LOAD_FILTER, FILTER_NEW_LISTENER | flags, NULL) < 0 &&
	       errno != EINVAL;
}

static unsigned best_wait_flags(void)
{
	unsigned both = FILTER_WAIT_KILLABLE_RECV | FILTER_RESTART_BEFORE_RECV;
	if (takes_flags(both))
		return both;
	return takes_flags(FILTER_WAIT_KILLABLE_RECV) ? FILTER_WAIT_KILLABLE_RECV : 0;
}

struct kernel kernel_probe(void)
{
	long abi = syscall(NR_LANDLOCK_CREATE_RULESET, NULL, 0, LANDLOCK_ASK_VERSION);
	bool getfd_blocked = syscall(NR_PIDFD_GETFD, -1, -1, 0) < 0 && errno != EBADF;
	return (struct kernel){ .landlock_abi = kernel_limit_abi(abi < 0 ? 0 : (int)abi),
				.listener = true,
				.getfd_blocked = getfd_blocked,
				.wait_flags = best_wait_flags() };
}

bool kernel_has_listener(void)
{
	static const struct bpf_instruction allow = { .code = BPF_RETURN, .k = RET_ALLOW };
	const struct bpf_program program = { 1, &allow };
	/* With no exit signal, the child is ours to wait for even if SIGCHLD is ignored. */
	long child = syscall(SYS_clone, 0, 0, 0, 0, 0);
	if (child == 0)
		syscall(SYS_exit_group, prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ||
						syscall(SYS_seccomp, SECCOMP_LOAD_FILTER,
							FILTER_NEW_LISTENER, &program) < 0);
	int status = -1;
	return child > 0 && waitpid((pid_t)child, &status, __WALL) == child && status == 0;
}
