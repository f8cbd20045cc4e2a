/* What the kernel offers, and whether the sandbox holds. */
#include <unistd.h>

#include "base/host.h"
#include "runtime/doctor.h"
#include "targets/linux/plan.h"
#include "runtime/posix/posix.h"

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
	doctor_add_number(
		arena, report, "landlockAbi", abi,
		abi ? NULL
		    : "use Linux 5.13 or later with landlock in the lsm= boot list, outside any "
		      "other landstrip");
	doctor_add_feature(arena, report, "seccompListener", kernel_has_listener(),
			   "run outside the sandbox that holds the listener, or use --enforcement "
			   "best-effort");
	doctor_add_feature(arena, report, "signalScoping", abi >= ABI_SCOPES,
			   "processes outside can be signalled; Linux 6.12 closes that");
	doctor_add_feature(arena, report, "unixDatagrams", abi >= ABI_UNIX,
			   "Unix datagram sockets need allowAllUnixSockets, or Linux 7.1");
	doctor_add_feature(arena, report, "loopbackUdp", abi >= ABI_UDP,
			   "UDP sockets need allowNetwork, or Linux 7.2");
	doctor_add_feature(
		arena, report, "socketMediation", can_copy_descriptors(),
		"pidfd_getfd is blocked, so no connect or bind can be allowed; in a container, "
		"add the SYS_PTRACE capability");
	doctor_add_number(
		arena, report, "ptraceScope", scope,
		scope < (geteuid() ? 2 : 3)
			? NULL
			: "the supervisor cannot read calls; set kernel.yama.ptrace_scope to 1");
}

bool system_doctor(struct arena *arena, struct doctor_report *report, struct failure *failure)
{
	*report =
		(struct doctor_report){ .platform = "linux", .implementation = "landlock+seccomp" };
	add_facts(arena, report);
	return posix_try_sandbox(arena, "/proc/self/exe", "landlock", failure);
}
