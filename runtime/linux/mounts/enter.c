/* Starts a run under mounts. No path leads from a failed step to the program. */
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>

#include "base/linux/fd.h"
#include "base/linux/namespaces.h"
#include "policy/environment.h"
#include "runtime/linux/mounts/inside.h"
#include "runtime/linux/supervised/run.h"
#include "runtime/posix/posix.h"

#define INIT_KILLED "the sandbox's init was killed, and with it all that ran inside"

struct mounts_run {
	struct run common; /* first, so that start_init can find the rest */
	const struct emission *emission;
	struct init_settings settings;
	int log; /* what bwrap said, or -1 */
};

static struct strings list_of(char **words)
{
	struct strings list = { (const char **)words, 0 };
	while (words[list.count])
		list.count++;
	return list;
}

/* Java ignores TMPDIR, and /tmp takes no name here. The user's own options come last, and win. */
static char **with_java_temp(struct arena *arena, const struct policy *policy, char **envp)
{
	if (!policy->ir->allow_own_temp_files || !policy->place.private_temp)
		return envp;
	const char *own = environment_value(envp, "JAVA_TOOL_OPTIONS");
	struct environment added = { 0 };
	strings_add(arena, &added.set,
		    arena_printf(arena, "JAVA_TOOL_OPTIONS=-Djava.io.tmpdir=%s%s%s",
				 policy->place.private_temp, own ? " " : "", own ? own : ""));
	return environment_apply(arena, &added, envp, NULL, false);
}

static struct init_settings init_settings_for(struct arena *arena, const struct launch *launch,
					      const struct emission *emission)
{
	const struct mounts_plan *plan = emission->plan;
	struct policy with_temp = *emission->binding.policy;
	with_temp.place.private_temp = plan->temp;
	struct init_settings settings = {
		.plain = { .forwarder = -1,
			   .handled_fs = plan->layers.handled_fs,
			   .scoped = plan->layers.scoped,
			   .whole_network = !plan->own_network,
			   .nameless_in_tmp = plan->nameless_in_tmp },
		.filter = plan->layers.filter,
		.ports = { (const void *)plan->ports, plan->port_count * sizeof(*plan->ports) },
		.inherit = { (const void *)launch->options.inherit,
			     launch->options.inherit_count * sizeof(int) },
		.writable = plan->writable,
		.sockets = plan->sockets,
		.environment = list_of(with_java_temp(
			arena, &with_temp, posix_environment(arena, launch, &with_temp))),
	};
	strings_add(arena, &settings.command, launch->program);
	strings_add_all(arena, &settings.command, list_of(launch->argv));
	return settings;
}

/* Init cannot signal a process outside its namespace, but the kernel will do so for a pipe. */
static int make_alarm(void)
{
	int ends[2];
	if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) < 0 || fcntl(ends[0], F_SETOWN, getpid()) < 0 ||
	    fcntl(ends[0], F_SETSIG, SIGCONT) < 0 || fcntl(ends[0], F_SETFL, O_ASYNC) < 0)
		return -1;
	return ends[1];
}

static pid_t start_bwrap(struct mounts_run *run, struct failure *failure)
{
	const struct mounts_plan *plan = run->emission->plan;
	const struct mounts_offer *offer = run->emission->offer.features;
	const char *bwrap = bwrap_find();
	/* bwrap loses denials, which a fallback that was planned without it has not accepted. */
	if (!bwrap || (!offer->bwrap && run->emission->fell_back))
		return -1;
	/* If the probe chose bwrap, these were among the plan's gaps already. */
	if (!offer->bwrap && !gaps_check(&plan->bwrap_gaps, run->common.launch->options.enforcement,
					 "mounts", failure))
		return 0;
	pid_t child = run->log < 0 ? -1 : fork();
	if (child == 0 && !launch_enter_limits(run->common.launch, failure))
		channel_fail(run->settings.plain.channel, failure);
	if (child == 0)
		become_bwrap(run->common.arena, bwrap, run->emission, run->settings, run->log);
	return child;
}

static _Noreturn void become_init(const struct mounts_run *run)
{
	struct failure failure;
	if (!launch_enter_limits(run->common.launch, &failure) ||
	    !mounts_apply(run->emission->plan, run->common.policy.place.cwd, &failure))
		channel_fail(run->settings.plain.channel, &failure);
	init_run(run->common.arena, &run->settings);
}

static pid_t start_init(struct run *common, int channel, struct failure *failure)
{
	struct mounts_run *run = (struct mounts_run *)common;
	const struct mounts_plan *plan = run->emission->plan;
	const struct mounts_offer *offer = run->emission->offer.features;
	run->settings.plain.channel = channel;
	run->settings.plain.signals = common->signals;
	pid_t child = offer->bwrap ? -1 : namespaces_fork(plan->own_network, plan->own_ipc);
	if (child == 0)
		become_init(run);
	int error = errno;
	if (child < 0)
		child = start_bwrap(run, failure);
	if (child < 0)
		fail_setup(failure, "mounts",
			   "cannot make namespaces: %s; allow user namespaces, %s, or use "
			   "--backend landlock",
			   strerror(error),
			   geteuid() ? "install bubblewrap"
				     : "run as an ordinary user with bubblewrap");
	return child > 0 ? child : -1;
}

/* The pointers in a failure from inside may be those of another program. */
static void settle_failure(const struct mounts_run *run, struct failure *failure)
{
	char said[512];
	ssize_t length = run->log < 0 ? 0 : pread(run->log, said, sizeof(said), 0);
	if (length > 0)
		fail_setup(failure, "mounts", "%.*s", (int)length - 1, said);
	failure->mechanism = failure->code == CODE_SANDBOX_SETUP_FAILED ? "mounts" : NULL;
	failure->program = failure->code == CODE_LAUNCH_FAILED ? run->common.launch->argv[0] : NULL;
}

static void mounts_enter(struct arena *arena, const struct launch *launch,
			 const struct emission *emission, struct failure *failure)
{
	struct mounts_run run = { .common = { .arena = arena,
					      .launch = launch,
					      .policy = *emission->binding.policy,
					      .ruleset = -1,
					      .start_parent = start_init,
					      .if_parent_killed = INIT_KILLED },
				  .emission = emission,
				  .settings = init_settings_for(arena, launch, emission),
				  .log = memfd_create("bwrap log", MFD_CLOEXEC) };
	const struct mounts_plan *plan = emission->plan;
	AUTO_CLOSE int shared_memory =
		plan->own_shm ? open("/dev/shm", O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;
	run.settings.plain.shared_memory = shared_memory;
	bool forwards = run.settings.ports.size || launch->proxy_socket;
	if ((forwards &&
	     (run.settings.plain.forwarder = forwarder_start(launch->proxy_socket)) < 0) ||
	    (run.settings.plain.alarm = make_alarm()) < 0) {
		fail_setup(failure, "mounts", "cannot prepare the sandbox: %s", strerror(errno));
		return;
	}
	run_start(&run.common, failure);
	settle_failure(&run, failure);
}

const struct backend *const system_fallback =
	&(const struct backend){ "mounts",          TARGET_LINUX,
				 &mounts_emitter,   mounts_enter,
				 &mounts_describer, NEEDS_STATE_FOLDERS | NEEDS_MASKED_COPIES };
