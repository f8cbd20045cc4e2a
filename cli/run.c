#include <stdlib.h>

#include "cli/command.h"
#include "base/console.h"
#include "base/host.h"
#include "policy/private_home.h"
#include "policy/secret_variables.h"
#include "project/cache.h"
#include "runtime/limits/limits.h"

static void go_without_proxy(const struct invocation *invocation, const struct launch *launch)
{
	if (invocation->sources.flags[key_named("network.allowedDomains") - policy_keys]
		    .entries.count)
		console_warn("--allow-domain opens nothing without a proxy; add --proxy");
	if (launch->artifact->ir.network.ssh_agent)
		console_warn("network.sshAgent opens nothing without a proxy; add --proxy");
	launch_withhold_keys(invocation->arena, launch, false);
}

void launch_loaded(const struct invocation *invocation, struct launch launch,
		   struct failure *failure)
{
	if (!invocation->proxy)
		go_without_proxy(invocation, &launch);
	else if (!proxy_attach(invocation->arena, &launch, failure))
		return;
	variables_erase_secrets(invocation->arena, &launch.artifact->ir, launch.envp);
	if (launch.options.session.name && !session_join(invocation->arena, &launch, failure))
		return;
	console_debug(&launch.options, "running %s under %zu rules", launch.program,
		      launch.artifact->ir.rule_count);
	if (ir_has_limits(&launch.artifact->ir))
		limits_launch(invocation->arena, &launch, failure);
	else
		system_launch(invocation->arena, &launch, failure);
}

static bool can_serve(struct arena *arena, struct launch launch, bool queried)
{
	struct failure ignored;
	launch.queried = queried;
	return backend_can_serve(arena, &launch, &ignored);
}

static void launch_confined(const struct invocation *invocation, struct launch launch,
			    struct failure *failure)
{
	struct compilation loaded;
	if (!(invocation->cache_dir ? load_policy_caching : load_policy)(invocation, launch.program,
									 &loaded, failure))
		return;
	launch.artifact = &loaded.artifact;
	launch.in_use = loaded.in_use;
	if (launch.options.record_by_default && !can_serve(invocation->arena, launch, false))
		launch.options.record = launch.options.record_by_default = false;
	launch.facts.recorded = launch.options.record;
	if (launch.options.record)
		launch.recorder = prepare_recording(invocation->arena);
	if (invocation->ask &&
	    (!invocation->ask_by_default || can_serve(invocation->arena, launch, true)))
		ask_launch(invocation, &loaded, launch, failure);
	else
		launch_loaded(invocation, launch, failure);
}

int command_run(const struct invocation *invocation, struct failure *failure)
{
	if (invocation->short_form)
		putenv(arena_printf(invocation->arena, SHORT_FORM_VARIABLE "=%s",
				    invocation->short_form));
	struct launch launch = {
		.options = invocation->run,
		.argv = invocation->program,
		.bind = project_bind,
		.envp = host_environment(invocation->arena),
	};
	if (launch.options.session.name && is_unconfined(invocation))
		return status_of(fail(failure, CODE_USAGE_ERROR,
				      "--session needs a sandbox, and " MODE_UNCONFINED
				      " has none"));
	if (!system_find_program(invocation->arena, launch.argv[0], &launch.program, failure))
		return COMMAND_FAILED;
	if (is_unconfined(invocation)) {
		console_debug(&launch.options, "running %s with no sandbox", launch.program);
		system_launch_unconfined(invocation->arena, &launch, failure);
	} else {
		launch_confined(invocation, launch, failure);
	}
	return COMMAND_FAILED;
}
