/* Finds out whether the sandbox holds by trying it. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runtime/host.h"
#include "runtime/linux/plan.h"
#include "runtime/posix/posix.h"

static void add_fact(struct arena *arena, struct doctor_report *report, const char *name,
		     const char *value, const char *remedy)
{
	*arena_push(arena, report->facts, report->fact_count) =
		(struct doctor_fact){ name, value, remedy };
}

static void add_feature(struct arena *arena, struct doctor_report *report, const char *name,
			bool present, const char *remedy)
{
	add_fact(arena, report, name, present ? "true" : "false", present ? NULL : remedy);
}

static bool can_copy_descriptors(void)
{
	int self = (int)syscall(NR_PIDFD_OPEN, getpid(), 0);
	int copy = (int)syscall(NR_PIDFD_GETFD, self, self, 0);
	close(self);
	return copy >= 0 && !close(copy);
}

static int ptrace_scope(struct arena *arena)
{
	struct bytes text;
	if (host_read_file(arena, "/proc/sys/kernel/yama/ptrace_scope", 16, &text) || !text.size)
		return 0;
	return text.data[0] - '0';
}

static void add_facts(struct arena *arena, struct doctor_report *report)
{
	int abi = kernel_probe().landlock_abi;
	int scope = ptrace_scope(arena);
	add_fact(arena, report, "landlockAbi", arena_printf(arena, "%d", abi),
		 abi ? NULL
		     : "use Linux 5.13 or later with landlock in the lsm= boot list, outside any "
		       "other landstrip");
	add_feature(arena, report, "seccompListener", kernel_has_listener(),
		    "run outside the sandbox that holds the listener, or use --enforcement "
		    "best-effort");
	add_feature(arena, report, "signalScoping", abi >= ABI_SCOPES,
		    "processes outside can be signalled; Linux 6.12 closes that");
	add_feature(arena, report, "unixDatagrams", abi >= ABI_UNIX,
		    "Unix datagram sockets need allowAllUnixSockets, or Linux 7.1");
	add_feature(arena, report, "loopbackUdp", abi >= ABI_UDP,
		    "UDP sockets need allowNetwork, or Linux 7.2");
	add_feature(arena, report, "socketMediation", can_copy_descriptors(),
		    "pidfd_getfd is blocked, so no connect or bind can be allowed; in a container, "
		    "add the SYS_PTRACE capability");
	add_fact(arena, report, "ptraceScope", arena_printf(arena, "%d", scope),
		 scope < (geteuid() ? 2 : 3)
			 ? NULL
			 : "the supervisor cannot read calls; set kernel.yama.ptrace_scope to 1");
}

/* A real run, whose shell tries a forbidden write and then one that the supervisor must make. */
static _Noreturn void try_writes(const char *folder)
{
	static const char *const argv[] = { "landstrip",
					    "run",
					    "--allow-write",
					    "allowed",
					    "--traps",
					    "none",
					    "--trap-format",
					    "text",
					    "--",
					    "/bin/sh",
					    "-c",
					    "exec 2>/dev/null; (: >denied); : >allowed",
					    NULL };
	int log = chdir(folder) < 0 ? -1 : open("log", O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	if (log >= 0 && dup2(log, STDERR_FILENO) >= 0)
		execv("/proc/self/exe", (char **)argv);
	_exit(1);
}

static bool judge(struct arena *arena, const char *folder, struct failure *failure)
{
	if (!access(path_join(arena, folder, "denied"), F_OK))
		return fail_setup(failure, "landlock", "a confined child made a forbidden write");
	if (!access(path_join(arena, folder, "allowed"), F_OK))
		return true;
	struct bytes log = { 0 };
	if (host_read_file(arena, path_join(arena, folder, "log"), sizeof(failure->message),
			   &log) ||
	    !log.size)
		return fail_setup(failure, "seccomp",
				  "a confined child could not make an allowed write");
	return fail_setup(failure, "seccomp", "a trial run failed: %.*s", (int)log.size - 1,
			  (const char *)log.data);
}

bool system_doctor(struct arena *arena, struct doctor_report *report, struct failure *failure)
{
	*report =
		(struct doctor_report){ .platform = "linux", .implementation = "landlock+seccomp" };
	add_facts(arena, report);

	const char *temp = getenv("TMPDIR");
	char *folder = (char *)path_join(arena, temp && *temp ? temp : "/tmp", "landstrip-XXXXXX");
	if (!mkdtemp(folder))
		return fail_setup(failure, "temp",
				  "cannot make %s to try the sandbox in: %s; point TMPDIR at a "
				  "writable folder",
				  folder, strerror(errno));
	pid_t child = fork();
	if (child == 0)
		try_writes(folder);
	if (child > 0)
		waitpid(child, NULL, 0);
	bool holds = judge(arena, folder, failure);
	temp_remove(folder);
	return holds;
}
