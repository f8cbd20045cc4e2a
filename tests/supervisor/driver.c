/* Tries calls under the supervisor's allow-list, and makes calls of the supervisor fail. */
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "base/failure.h"
#include "base/linux/fd.h"
#include "base/linux/kernel.h"
#include "broker/supervisor/core/allowlist.h"
#include "broker/supervisor/core/interrupt.h"
#include "broker/supervisor/core/supervisor.h"

enum { AT_NUMBER = 0, AT_SECOND_ARGUMENT = 24, EVERY_THREAD = 1, ANY = 0, POKE_TEXT = 4 };

static void show(const char *name, long result)
{
	dprintf(STDOUT_FILENO, "%s %s\n", name,
		result >= 0       ? "ok"
		: errno == ENOSYS ? "refused"
				  : "failed");
}

static void *rest(void *unused)
{
	return unused;
}

/* Each is harmless, and gives something other than ENOSYS where there is no filter. */
static _Noreturn void try_calls(void)
{
	pthread_t thread;
	int pair[2];
	show("execve", syscall(SYS_execve, "", NULL, NULL));
	show("execveat", syscall(SYS_execveat, -1, "", NULL, NULL, 0));
	show("ptrace", syscall(SYS_ptrace, -1, 0, 0, 0));
	show("PTRACE_POKETEXT", syscall(SYS_ptrace, POKE_TEXT, 0, 0, 0));
	show("PTRACE_SEIZE", syscall(SYS_ptrace, TRACE_SEIZE, 0, 0, 0));
	show("socket", socket(AF_UNIX, SOCK_STREAM, 0));
	show("socketpair", socketpair(AF_UNIX, SOCK_STREAM, 0, pair));
	show("fork", syscall(SYS_clone, CLONE_SIGHAND | SIGCHLD, 0, 0, 0, 0));
	show("unshare", unshare(CLONE_FILES));
	show("TIOCSTI", syscall(SYS_ioctl, -1, TIOCSTI, ""));
	show("open", open("/", O_PATH | O_CLOEXEC));
	show("thread", worker_start(&thread, rest, NULL) ? pthread_join(thread, NULL) : -1);
	/* LeakSanitizer would use ptrace on the way out. */
	_exit(0);
}

static bool break_call(uint32_t number, uint32_t second_argument)
{
	const struct bpf_instruction code[] = {
		{ BPF_LOAD, 0, 0, AT_NUMBER },
		{ BPF_IF_EQUAL, 0, 3, number },
		{ BPF_LOAD, 0, 0, AT_SECOND_ARGUMENT },
		{ BPF_IF_EQUAL, 0, second_argument != ANY, second_argument },
		{ BPF_RETURN, 0, 0, RET_ERRNO | EIO },
		{ BPF_RETURN, 0, 0, RET_ALLOW },
	};
	struct bpf_program program = { COUNT_OF(code), code };
	return !syscall(SYS_seccomp, SECCOMP_LOAD_FILTER, 0, &program);
}

static bool break_step(const char *step)
{
	if (!strcmp(step, "receive"))
		return break_call(SYS_ioctl, NOTIF_RECV);
	if (!strcmp(step, "allowlist"))
		return break_call(SYS_seccomp, EVERY_THREAD);
	return !strcmp(step, "credentials") && break_call(SYS_setresgid, ANY);
}

/* free | confined | break STEP PROGRAM ARGUMENT... */
int main(int argc, char **argv)
{
	if (argc < 2 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
		return 2;
	if (!strcmp(argv[1], "free") ||
	    (!strcmp(argv[1], "confined") && allowlist_load(false, false, argc > 2)))
		try_calls();
	if (argc > 3 && !strcmp(argv[1], "break") && break_step(argv[2]))
		execv(argv[3], argv + 3);
	perror(argv[1]);
	return 2;
}
