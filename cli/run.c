#include <stdlib.h>

#include "cli/command.h"

#include <string.h>

#include "base/console.h"
#include "base/host.h"
#include "policy/private_home.h"
#include "compiler/compiler.h"
#include "policy/secret_variables.h"
#include "project/cache.h"
#include "project/home.h"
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
	launch.facts.key_ends = home_key_ends(invocation->arena, &launch.artifact->ir, launch.envp);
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

/* A line of a profile says which refusals it mends: see mending_clause. */
static struct strings profiles_that_mend(const struct compilation *loaded)
{
	static const char mark[] = "\n# Mends:";
	struct strings mends = { 0 };
	for (const struct profile *each = builtin_profiles; each->name; each++) {
		const char *line = strstr(each->text, mark);
		if (!line ||
		    (loaded->layers && strings_have(layers_profiles(loaded->layers), each->name)))
			continue;
		line += strlen(mark);
		strings_add(loaded->arena, &mends,
			    arena_printf(loaded->arena, "%s%.*s", each->name,
					 (int)strcspn(line, "\n"), line));
	}
	return mends;
}

static void launch_confined(const struct invocation *invocation, struct launch launch,
			    struct failure *failure)
{
	struct compilation loaded;
	if (!(invocation->cache_dir ? load_policy_caching : load_policy)(invocation, launch.program,
									 &loaded, failure))
		return;
	if (invocation->proxy && !check_key_commands(invocation, &loaded, failure))
		return;
	launch.artifact = &loaded.artifact;
	launch.in_use = loaded.in_use;
	if (launch.options.record_by_default && !can_serve(invocation->arena, launch, false))
		launch.options.record = false;
	if (invocation->report && !launch.options.record) {
		fail(failure, CODE_PLATFORM_UNSUPPORTED,
		     "--report needs Linux, the landlock back end and a supervisor; landstrip "
		     "doctor says what is missing here");
		return;
	}
	if (launch.options.record)
		launch.recorder = prepare_recording(invocation->arena, &launch.options);
	if (invocation->short_form)
		launch.options.record_steps =
			invocation->starts_commands ? STEPS_OF_PROGRAM : STEPS_OF_COMMAND;
	launch.facts.recorded = launch.options.record;
	launch.options.mends = profiles_that_mend(&loaded);
	if ((invocation->short_form || invocation->report) &&
	    !collector_start(invocation, &launch, failure))
		return;
	if (invocation->ask &&
	    (!invocation->ask_by_default || can_serve(invocation->arena, launch, true)))
		ask_launch(invocation, &loaded, launch, failure);
	else
		launch_loaded(invocation, launch, failure);
	if (launch.collector)
		launch.collector->end(launch.collector, 0, false, failure);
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
		.finish = home_save_back,
		.envp = host_environment(invocation->arena),
	};
	if (launch.options.session.name && is_unconfined(invocation))
		return status_of(fail(failure, CODE_USAGE_ERROR,
				      "--session needs a sandbox, and " MODE_UNCONFINED
				      " has none"));
	if (!system_find_program(invocation->arena, launch.argv[0], &launch.program, failure) ||
	    (invocation->starts_commands &&
	     !short_form_find(invocation->arena, launch.argv[0], &launch.program, failure)))
		return COMMAND_FAILED;
	if (is_unconfined(invocation)) {
		console_debug(&launch.options, "running %s with no sandbox", launch.program);
		system_launch_unconfined(invocation->arena, &launch, failure);
	} else {
		launch_confined(invocation, launch, failure);
	}
	return COMMAND_FAILED;
}
