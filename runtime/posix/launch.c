/*
 * A launch on Linux and macOS: choose a back end, bind, make the temp folder, plan, check the gaps
 * and enter. No path leads from a failure to the program.
 */
#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "base/console.h"
#include "base/posix/descriptors.h"
#include "policy/environment.h"
#include "runtime/backend.h"
#include "runtime/cautions.h"
#include "policy/parameters.h"
#include "runtime/posix/posix.h"

static bool bind_here(struct arena *arena, const struct launch *launch, struct launch_site site,
		      struct policy *policy, struct failure *failure)
{
	if (!system_place(arena, &site.place, failure))
		return false;
	site.place.program = launch->program;
	site.place.in_use = launch->in_use;
	site.place.run = launch->facts;
	if (!launch->bind(arena, launch, &site, policy, failure))
		return false;
	for (size_t i = 0; i < policy->warnings.count; i++)
		console_warn(policy->warnings.items[i]);
	cautions_print(arena, policy, &launch->options);
	return true;
}

static void plan_and_enter(struct arena *arena, const struct launch *launch,
			   const struct backend *backend, struct emission *emission,
			   const struct policy *policy, struct failure *failure)
{
	const struct run_options *options = &launch->options;
	if (!emission_plan(arena, emission, (struct binding){ launch->artifact, policy, options },
			   failure))
		return;
	console_debug(options, "%s", emission->summary);
	if (!backend_check_fallback(arena, backend, emission, failure))
		return;
	if (emission->fell_back)
		console_warn(
			arena_printf(arena,
				     "%s, so the %s back end is used, which reports no denial; "
				     "--backend %s omits this line",
				     emission->fell_back, backend->name, backend->name));
	if (gaps_check(&emission->gaps, options->enforcement, backend->name, failure) &&
	    (!launch->await_proxy || launch->await_proxy(arena, launch, failure)))
		backend->enter(arena, launch, emission, failure);
}

/* A session has its folder already, for the runs whose policy does not deny it. */
static bool provide_temp(struct arena *arena, const struct launch *launch, struct policy *policy,
			 struct failure *failure)
{
	const char *shared = launch->options.session.temp;
	if (!shared)
		return temp_create(arena, policy, failure);
	if (policy->ir->private_temp && ir_has_rule(policy->ir, RULE_ALLOW_WRITE))
		temp_grant(arena, policy, shared);
	return true;
}

/*
 * Leaves only the standard streams and the inherited descriptors to the program. Closing waits for
 * the exec, so that a failure before then still reaches the trap descriptor.
 */
static bool prepare_descriptors(const struct run_options *options, struct failure *failure)
{
	reserve_closed_streams();
	struct fds inherited = { options->inherit, options->inherit_count };
	for (size_t i = 0; i < inherited.count; i++)
		if (fcntl(inherited.items[i], F_SETFD, 0) < 0)
			return fail_setup(failure, "descriptors", "--inherit %d: %s",
					  inherited.items[i], strerror(errno));
	return close_all_but(NO_FDS, inherited, true) ||
	       fail_setup(failure, "descriptors", "cannot close the other descriptors: %s",
			  strerror(errno));
}

void system_launch(struct arena *arena, const struct launch *launch, struct failure *failure)
{
	struct emission emission;
	struct policy policy;
	const struct backend *backend = backend_for_launch(arena, launch, &emission, failure);
	if (!backend)
		return;
	struct launch_site site = { .backend = backend, .lacking = emission_lacks(&emission) };
	if (!bind_here(arena, launch, site, &policy, failure) ||
	    !prepare_descriptors(&launch->options, failure) ||
	    (!emission.offer.no_temp && !provide_temp(arena, launch, &policy, failure)))
		return;
	policy.place.temp_name = temp_give_short_name(arena, &policy.place);
	plan_and_enter(arena, launch, backend, &emission, &policy, failure);
	if (!launch->options.session.temp)
		temp_remove(policy.place.private_temp);
}

char **posix_environment(struct arena *arena, const struct launch *launch,
			 const struct policy *policy)
{
	struct policy copy = *policy;
	place_remember(arena, &copy.place);
	struct environment rules = environment_bound(arena, &copy, launch->envp);
	const struct place *place = &policy->place;
	return environment_apply(arena, &rules, launch->envp,
				 place->temp_name ? place->temp_name : place->private_temp, false);
}

void system_launch_unconfined(struct arena *arena, const struct launch *launch,
			      struct failure *failure)
{
	if (prepare_descriptors(&launch->options, failure))
		program_exec(program_new(arena, launch->program, launch->argv, launch->envp),
			     failure);
}
