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

static const struct lack no_landlock = {
	"Landlock is not available",
	"Only the mounts back end can run, and it enforces less",
	"Use Linux 5.13 or later with landlock in the lsm= boot list, outside any other landstrip",
};
static const struct lack no_listener = {
	"Another sandbox holds the seccomp listener, so no supervisor can start",
	"A policy that needs one is refused, and --profile dev is such a policy",
	"Run outside that sandbox, or accept the gaps with --enforcement best-effort",
};
static const struct lack no_copies = {
	"The system call pidfd_getfd is blocked, as in a container",
	"The supervisor makes each socket itself, and a datagram socket may not be able to connect "
	"or be made as a pair",
	"Give the container the SYS_PTRACE capability, or set network.allowNetwork",
};
static const struct lack no_diagnosis = {
	"The kernel does not say who listens on a socket",
	"allowOwnSockets cannot tell whose a port is, so a test cannot call its own server",
	"Load the kernel modules tcp_diag, udp_diag and unix_diag",
};
static const struct lack no_reading = {
	"Yama keeps a parent out of its children's memory",
	"The supervisor cannot read calls, so a policy that needs one cannot run",
	"Set kernel.yama.ptrace_scope to 1",
};
static const struct lack no_mounts = {
	"No user namespace can be made",
	"The mounts back end cannot stand in for Landlock",
	"Allow user namespaces, or install bubblewrap",
};
static const struct lack inexact = {
	"Runs fall back to the mounts back end",
	"A policy that would lose a denial there is refused",
	"--backend mounts accepts those gaps",
};

/* The supervisor stands in for what an older Landlock lacks, so that alone is no gap. */
static void add_facts(struct arena *arena, struct doctor_report *report)
{
	int abi = kernel_probe().landlock_abi, scope = ptrace_scope(arena);
	bool listener = kernel_has_listener(), copies = !kernel_probe().getfd_blocked;
	bool supervised = abi && listener;
	doctor_add_number(arena, report, "landlockAbi", abi, abi ? NULL : &no_landlock);
	doctor_add_feature(arena, report, "seccompListener", listener, &no_listener);
	doctor_add_feature(arena, report, "signalScoping", abi >= ABI_SCOPES || supervised, NULL);
	doctor_add_feature(arena, report, "unixDatagrams",
			   abi >= ABI_UNIX || (supervised && copies), NULL);
	doctor_add_feature(arena, report, "loopbackUdp", abi >= ABI_UDP || (supervised && copies),
			   NULL);
	doctor_add_feature(arena, report, "socketMediation", listener, NULL);
	doctor_add_feature(arena, report, "descriptorCopies", copies, &no_copies);
	doctor_add_feature(arena, report, "ownSockets", sock_diag_works(), &no_diagnosis);
	doctor_add_number(arena, report, "ptraceScope", scope,
			  scope < (geteuid() ? 2 : 3) ? NULL : &no_reading);
}

const char *posix_own_program(struct arena *arena)
{
	(void)arena;
	return "/proc/self/exe";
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
	doctor_add_feature(arena, report, "mounts", !mounts.lacking, needed ? &no_mounts : NULL);
	if (emission.fell_back)
		doctor_add_feature(arena, report, "exactDenials", false, &inexact);
	return posix_try_sandbox(arena, backend, backend, failure);
}
