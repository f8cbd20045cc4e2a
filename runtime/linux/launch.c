/* The Linux back ends, and how each is entered. */
#include <fcntl.h>
#include <poll.h>
#include <string.h>

#include "broker/supervisor/core/recorder.h"
#include "runtime/backend.h"
#include "targets/linux/emitter.h"
#include "runtime/linux/confine.h"
#include "base/linux/fd.h"
#include "runtime/linux/supervised/run.h"
#include "runtime/posix/posix.h"

/* Or one of our descriptors would take the number, and be treated as that stream. */
static void reserve_closed_streams(void)
{
	struct pollfd streams[] = { { .fd = 0 }, { .fd = 1 }, { .fd = 2 } };
	poll(streams, COUNT_OF(streams), 0);
	for (size_t i = 0; i < COUNT_OF(streams); i++)
		if (streams[i].revents & POLLNVAL)
			(void)!open("/", O_PATH | O_CLOEXEC);
}

bool system_prepare_descriptors(struct arena *arena, const struct run_options *options,
				struct failure *failure)
{
	reserve_closed_streams();
	int *keep = arena_array(arena, int, options->inherit_count + 1);
	for (size_t i = 0; i < options->inherit_count; i++) {
		keep[i] = options->inherit[i];
		if (fcntl(keep[i], F_SETFD, 0) < 0)
			return fail_setup(failure, "descriptors", "--inherit %d: %s", keep[i],
					  strerror(errno));
	}
	return close_all_but(keep, options->inherit_count, true) ||
	       fail_setup(failure, "descriptors", "cannot close the other descriptors: %s",
			  strerror(errno));
}

void run_exec(const struct run *run, int *listener, struct failure *failure)
{
	const struct launch *launch = run->launch;
	if (!launch_enter_limits(launch, failure))
		return;
	*listener = confine_thread(&run->policy, &run->plan, run->ruleset, run->filter, failure);
	if (*listener < 0)
		return;
	if (run->plan.supervised)
		sigprocmask(SIG_SETMASK, &run->signal_mask, NULL);
	fail_launch(failure, launch->argv[0],
		    posix_exec(launch->program, launch->argv, run->envp, run->shell_argv));
}

static bool begin_recording(const struct run *run, struct failure *failure)
{
	const struct launch *launch = run->launch;
	if (!launch->recorder || !run->plan.supervised)
		return fail(failure, CODE_PLATFORM_UNSUPPORTED,
			    "--record needs Landlock and a supervisor; landstrip doctor says which "
			    "is missing here");
	return launch->recorder->begin(launch->recorder, &run->policy, &launch->options,
				       launch->argv, failure);
}

static void enter_landlock(struct arena *arena, const struct launch *launch,
			   const struct emission *emission, struct failure *failure)
{
	const struct landlock_plan *planned = emission->plan;
	struct run run = {
		.arena = arena,
		.launch = launch,
		.policy = *emission->binding.policy,
		.plan = planned->plan,
		.filter = planned->filter,
		.ruleset = -1,
		.envp = posix_environment(arena, launch, emission->binding.policy),
		.shell_argv = posix_shell_argv(arena, launch->program, launch->argv),
	};
	if (run.plan.kernel.landlock_abi) {
		run.ruleset = landlock_ruleset(&run.plan, &launch->options, failure);
		if (run.ruleset < 0)
			return;
	}
	int listener = -1;
	bool ready = !launch->options.record || begin_recording(&run, failure);
	if (ready && run.plan.supervised)
		front_run(&run, failure);
	else if (ready)
		run_exec(&run, &listener, failure);
	if (launch->recorder)
		launch->recorder->cut_short(launch->recorder);
}

const struct backend system_backends[] = {
	{ "landlock", TARGET_LINUX, &landlock_emitter, enter_landlock, NULL,
	  CAN_QUERY | CAN_RECORD | CAN_SERVE_SESSION },
	{ 0 },
};
