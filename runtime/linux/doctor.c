/* What the kernel offers, and whether the sandbox holds. */
#include <unistd.h>

#include "base/host.h"
#include "broker/supervisor/network/sock_diag.h"
#include "runtime/backend.h"
#include "runtime/doctor.h"
#include "targets/linux/mounts/plan.h"
#include "runtime/posix/posix.h"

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
	doctor_add_feature(arena, report, "socketMediation", kernel_has_listener(),
			   "with no supervisor, addresses are not checked");
	doctor_add_feature(arena, report, "descriptorCopies", !kernel_probe().getfd_blocked,
			   "pidfd_getfd is blocked, so the supervisor makes the sockets, and "
			   "connecting a UDP socket needs allowNetwork; in a container, the "
			   "SYS_PTRACE capability lifts that");
	doctor_add_feature(arena, report, "ownSockets", sock_diag_works(),
			   "allowOwnSockets cannot tell whose a port or an abstract name is; load "
			   "the kernel modules tcp_diag, udp_diag and unix_diag");
	doctor_add_number(
		arena, report, "ptraceScope", scope,
		scope < (geteuid() ? 2 : 3)
			? NULL
			: "the supervisor cannot read calls; set kernel.yama.ptrace_scope to 1");
}

bool system_doctor(struct arena *arena, struct doctor_report *report, struct failure *failure)
{
	struct emission emission;
	const char *backend =
		backend_choose(arena, TARGET_LINUX, report->backend, PROBE_THOROUGH, &emission)
			->name;
	struct offer mounts = mounts_probe(arena, PROBE_THOROUGH);
	report->platform = "linux";
	report->implementation = arena_printf(arena, "%s+seccomp", backend);
	add_facts(arena, report);
	/* Their lack is a gap only where the run would need them. */
	bool needed = emission.offer.lacking;
	doctor_add_feature(arena, report, "mounts", !mounts.lacking,
			   needed ? "allow user namespaces, or install bubblewrap" : NULL);
	if (emission.fell_back)
		doctor_add_feature(arena, report, "exactDenials", false,
				   "a policy that would lose a denial under mounts is refused; "
				   "--backend mounts accepts the gaps");
	return posix_try_sandbox(arena, "/proc/self/exe", backend, backend, failure);
}
