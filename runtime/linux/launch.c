/* Bind, plan, apply, exec. No path leads from a failure to the program. */
#include <fcntl.h>
#include <poll.h>
#include <string.h>

#include "base/console.h"
#include "policy/environment.h"
#include "runtime/linux/confine.h"
#include "base/linux/fd.h"
#include "runtime/linux/session.h"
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

static bool prepare_descriptors(struct arena *arena, const struct run_options *options,
				struct failure *failure)
{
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

static bool plan_here(struct session *session, struct failure *failure)
{
	const struct run_options *options = &session->launch->options;
	struct kernel kernel = kernel_probe();
	if (options->enforcement == ENFORCE_BEST_EFFORT)
		kernel.listener = kernel_has_listener();
	/* Without a supervisor, nobody would be left to remove the folder. */
	if (kernel.listener && !temp_create(session->arena, &session->policy, failure))
		return false;

	struct plan *plan = &session->plan;
	plan_make(session->arena, &session->policy, kernel, options->traps, plan);
	console_debug(options, "Landlock ABI %d, %s", kernel.landlock_abi,
		      plan->supervised ? "supervised" : "no supervisor");
	if (!gaps_check(&plan->gaps, options->enforcement, "landlock", failure) ||
	    !plan_filter(session->arena, plan, session->launch->artifact->compiled,
			 &session->filter, failure))
		return false;
	if (kernel.landlock_abi)
		session->ruleset = landlock_ruleset(plan, options, failure);
	return !kernel.landlock_abi || session->ruleset >= 0;
}

void session_exec(const struct session *session, int *listener,
		  struct failure *failure)
{
	const struct launch *launch = session->launch;
	*listener = confine_thread(&session->policy, &session->plan, session->ruleset, session->filter, failure);
	if (*listener < 0)
		return;
	if (session->plan.supervised)
		sigprocmask(SIG_SETMASK, &session->signal_mask, NULL);
	fail_launch(failure, launch->argv[0],
		    posix_exec(launch->program, launch->argv, session->envp, session->shell_argv));
}

void system_launch(struct arena *arena, const struct launch *launch, struct failure *failure)
{
	struct session session = { .arena = arena, .launch = launch, .ruleset = -1 };
	reserve_closed_streams();
	if (prepare_descriptors(arena, &launch->options, failure) &&
	    posix_bind(arena, launch, &session.policy, failure) && plan_here(&session, failure)) {
		int listener = -1;
		session.envp =
			environment_apply(arena, &launch->artifact->ir.environment, launch->envp,
					   session.policy.place.private_temp, false);
		session.shell_argv = posix_shell_argv(arena, launch->program, launch->argv);
		if (session.plan.supervised)
			front_run(&session, failure);
		else
			session_exec(&session, &listener, failure);
	}
	temp_remove(session.policy.place.private_temp);
}

void system_launch_unconfined(struct arena *arena, const struct launch *launch,
			      struct failure *failure)
{
	if (prepare_descriptors(arena, &launch->options, failure))
		fail_launch(failure, launch->argv[0],
			    posix_exec(launch->program, launch->argv, launch->envp,
				       posix_shell_argv(arena, launch->program, launch->argv)));
}
