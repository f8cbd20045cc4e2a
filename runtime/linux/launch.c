/* The Linux back ends, and how each is entered. */
#include "broker/supervisor/core/recorder.h"
#include "runtime/backend.h"
#include "targets/linux/plan.h"
#include "runtime/linux/confine.h"
#include "runtime/linux/supervised/run.h"
#include "runtime/posix/posix.h"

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
	const struct plan *plan = emission->plan;
	struct run run = {
		.arena = arena,
		.launch = launch,
		.policy = *emission->binding.policy,
		.plan = *plan,
		.ruleset = -1,
		.program = program_new(arena, launch->program, launch->argv,
				       posix_environment(arena, launch, emission->binding.policy)),
		.start_parent = parent_start,
		.if_parent_killed =
			"the supervisor was killed, so the program was too; whatever it "
			"started is still confined, and can no longer write or connect",
	};
	if (run.plan.kernel.landlock_abi) {
		run.ruleset = landlock_ruleset(&run.plan, &launch->options, failure);
		if (run.ruleset < 0)
			return;
	}
	bool ready = !launch->options.record || begin_recording(&run, failure);
	/* A proxy needs a process that stays to reap it, and a host needs one that reports. */
	if (ready &&
	    (run.plan.supervised || launch->limits || launch->proxy_socket || launch->host_channel))
		run_start(&run, failure);
	else if (ready && confine_thread(&run.policy, &run.plan, run.ruleset, failure) >= 0)
		program_exec(run.program, failure);
	if (launch->recorder && !run.parent_spared)
		launch->recorder->cut_short(launch->recorder);
}

const struct backend system_backends[] = {
	{ "landlock", TARGET_LINUX, &landlock_emitter, enter_landlock, NULL,
	  CAN_QUERY | CAN_RECORD | CAN_SERVE_SESSION },
	{ 0 },
};
