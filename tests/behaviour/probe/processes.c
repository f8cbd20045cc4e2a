/* Verbs on processes, and verbs that make the surroundings hostile before `exec`. */
#include "probe.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* The same on every architecture, and missing from older headers. */
enum { CALL_IO_URING_SETUP = 425, CALL_OPENAT2 = 437, CALL_LANDLOCK_CREATE_RULESET = 444 };

static long do_exec(char **words)
{
	return execvp(words[0], words);
}

static long do_trace(char **words)
{
	return ptrace(PTRACE_SEIZE, (pid_t)number(words[0]), NULL, NULL);
}

/* Sets a process's limit on descriptors; 0 is this process. */
static long do_limit(char **words)
{
	struct rlimit limit = { .rlim_cur = number(words[1]), .rlim_max = number(words[1]) };

	return prlimit((pid_t)number(words[0]), RLIMIT_NOFILE, &limit, NULL);
}

static void ignore(int signal)
{
	(void)signal;
}

/* Catches a signal without SA_RESTART, so that it interrupts a call. */
static long do_catch(char **words)
{
	struct sigaction action = { .sa_handler = ignore };

	return sigaction((int)number(words[0]), &action, NULL);
}

static long do_pid(char **words)
{
	(void)words;
	return printf("%d\n", getpid());
}

static long do_undumpable(char **words)
{
	(void)words;
	return prctl(PR_SET_DUMPABLE, 0, 0, 0, 0);
}

static long do_openat2(char **words)
{
	uint64_t how[3] = { O_RDONLY };

	return syscall(CALL_OPENAT2, AT_FDCWD, words[0], how, sizeof how);
}

static long do_io_uring(char **words)
{
	uint64_t parameters[15] = { 0 };

	(void)words;
	return syscall(CALL_IO_URING_SETUP, 1, parameters);
}

static long do_landlock(char **words)
{
	long abi = syscall(CALL_LANDLOCK_CREATE_RULESET, NULL, 0, 1);

	(void)words;
	return abi < 0 ? -1 : printf("%ld\n", abi);
}

static long add_filter(struct sock_filter *code, unsigned short length, unsigned flags)
{
	struct sock_fprog program = { .len = length, .filter = code };

	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
		return -1;
	return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program);
}

static long filter_call(unsigned call, unsigned action, unsigned flags)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, action),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};

	return add_filter(code, sizeof code / sizeof *code, flags);
}

/* Makes Landlock answer with this errno, as a kernel without it does. */
static long do_hide_landlock(char **words)
{
	return filter_call(CALL_LANDLOCK_CREATE_RULESET, SECCOMP_RET_ERRNO | number(words[0]), 0);
}

static long do_hide_seccomp(char **words)
{
	(void)words;
	return filter_call(SYS_seccomp, SECCOMP_RET_ERRNO | ENOSYS, 0);
}

/* Makes seccomp answer with an errno when it is given any of these flags, as an older kernel does. */
static long do_refuse_filter_flags(char **words)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_seccomp, 0, 3),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[1])),
		BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, number(words[0]), 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | number(words[1])),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};

	return add_filter(code, sizeof code / sizeof *code, 0);
}

/* Takes the one listener that a process may have, as WSL2's init does, and keeps it in a parent. */
static long do_hold_listener(char **words)
{
	int status;
	pid_t child;

	(void)words;
	if (filter_call(SYS_acct, SECCOMP_RET_USER_NOTIF, SECCOMP_FILTER_FLAG_NEW_LISTENER) < 0)
		return -1;
	child = fork();
	if (child <= 0)
		return child;
	if (waitpid(child, &status, 0) < 0)
		return -1;
	_exit(WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
}

const struct verb process_verbs[] = {
	{ "exec", 1, do_exec },
	{ "trace", 1, do_trace },
	{ "limit", 2, do_limit },
	{ "catch", 1, do_catch },
	{ "pid", 0, do_pid },
	{ "undumpable", 0, do_undumpable },
	{ "openat2", 1, do_openat2 },
	{ "io-uring", 0, do_io_uring },
	{ "landlock", 0, do_landlock },
	{ "hide-landlock", 1, do_hide_landlock },
	{ "hide-seccomp", 0, do_hide_seccomp },
	{ "refuse-filter-flags", 2, do_refuse_filter_flags },
	{ "hold-listener", 0, do_hold_listener },
	{ NULL, 0, NULL },
};
