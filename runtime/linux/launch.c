/* Bind, plan, apply, exec. No path leads from a failure to the program. */
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <string.h>
#include <sys/socket.h>

#include "base/console.h"
#include "runtime/linux/confine.h"
#include "base/linux/fd.h"
#include "runtime/linux/session.h"
#include "runtime/posix/posix.h"

enum { MOST_LOOKS = 400 };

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
	plan_outline(session->arena, &session->policy, kernel, options->traps, plan);
	/* A supervisor that sees reads must know the grants, to tell which it can leave to Landlock. */
	if (plan->routes[GROUP_READ_FILE].action == RET_USER_NOTIF)
		plan_finish(session->arena, &session->policy, plan);
	console_debug(options, "Landlock ABI %d, %s", kernel.landlock_abi,
		      plan->supervised ? "supervised" : "no supervisor");
	if (!gaps_check(&plan->gaps, options->enforcement, "landlock", failure) ||
	    !plan_filter(session->arena, plan, session->launch->artifact->compiled,
			 &session->filter, failure))
		return false;
	if (kernel.landlock_abi)
		session->ruleset = ruleset_create(plan, failure);
	return !kernel.landlock_abi || session->ruleset >= 0;
}

bool session_fill_ruleset(struct session *session, struct failure *failure)
{
	plan_finish(session->arena, &session->policy, &session->plan);
	return session->ruleset < 0 ||
	       ruleset_fill(session->ruleset, &session->plan, &session->launch->options, failure);
}

static bool await_ruleset(int channel, struct failure *failure)
{
	struct message message;
	struct pollfd front = { .fd = channel, .events = POLLIN };
	if (channel < 0)
		return true;
	/* The rules are nearly done by now, and waking a core that has gone idle takes longer. */
	for (int i = 0; i < MOST_LOOKS && !poll(&front, 1, 0); i++)
		sched_yield();
	return (recv(channel, &message, sizeof(message), 0) == sizeof(message) &&
		message.type == MESSAGE_RULESET_READY) ||
	       fail_setup(failure, "landlock", "the Landlock rules were never finished");
}

void session_exec(const struct session *session, int channel, int *listener,
		  struct failure *failure)
{
	const struct launch *launch = session->launch;
	*listener = confine_calls(&session->policy, &session->plan, session->filter, failure);
	if (*listener < 0 || !await_ruleset(channel, failure) ||
	    !confine_paths(session->ruleset, failure))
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
			launch_environment(arena, &launch->artifact->ir.environment, launch->envp,
					   session.policy.place.private_temp, false);
		session.shell_argv = posix_shell_argv(arena, launch->program, launch->argv);
		if (session.plan.supervised)
			front_run(&session, failure);
		else if (session_fill_ruleset(&session, failure))
			session_exec(&session, -1, &listener, failure);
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
