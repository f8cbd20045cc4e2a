/* `policy learn`: a launch whose queries are all answered by compiler/learn/. */
#include "compiler/learn/learn.h"

#include <stdlib.h>
#include <sys/wait.h>

#include "base/console.h"
#include "base/files.h"
#include "base/host.h"
#include "cli/command.h"
#include "compiler/compiler.h"
#include "policy/ignored.h"
#include "policy/spelling.h"
#include "project/cache.h"
#include "runtime/posix/posix.h"
#include "runtime/queries/host.h"

enum { REFUSALS_SHOWN = 10 };

static void take(struct watch *watch, const struct query *query)
{
	watch_answer(watch, query->id, learn_take(watch->context, query));
}

static void start(void *context, struct launch launch, struct failure *failure)
{
	const struct learning *learning = context;
	/* The fresh TMPDIR is the temp folder, and what happens in it must come as queries. */
	launch.facts.has_temp = true;
	if (learning->tmpdir)
		setenv("TMPDIR", learning->tmpdir, 1);
	launch.envp = host_environment(learning->arena);
	launch.options.traps = TRAPS_ALL;
	launch.bind = project_bind;
	if (!learning->proxied || proxy_attach(learning->arena, &launch, failure))
		system_launch(learning->arena, &launch, failure);
}

/*
 * The learned policy will give the command a private TMPDIR. A fresh folder in its place tells what
 * goes there from what goes to /tmp by name, which needs a rule.
 */
static void make_tmpdir(struct learning *learning)
{
	const struct policy *policy = learning->policy;
	const char *named = getenv("TMPDIR");
	learning->temp =
		place_resolve(learning->arena, &policy->place, named && *named ? named : "/tmp");
	if (!learning->temp || !policy->ir->private_temp)
		return;
	struct verdict verdict = policy_decide(policy, OP_ALTER, learning->temp);
	if (!verdict.allowed && !verdict.rule)
		learning->tmpdir = mkdtemp(
			arena_strdup(learning->arena, path_join(learning->arena, learning->temp,
								"landstrip-XXXXXX")));
}

/* Yields the status of the program as a shell would report it. */
static bool learn_watch(const struct launch *launch, struct learning *learning, int *status,
			struct failure *failure)
{
	console_warn("the command is not confined: learning lets it do all that the policy does "
		     "not explicitly deny");
	make_tmpdir(learning);
	struct watch watch = {
		.arena = learning->arena, .context = learning, .start = start, .take = take
	};
	bool started = watch_start(&watch, launch, failure);
	while (started && watch_step(&watch, NULL, 0, -1))
		continue;
	temp_remove(learning->tmpdir);
	int ending = watch.front.ending.value;
	*status = WIFSIGNALED(ending) ? 128 + WTERMSIG(ending) : WEXITSTATUS(ending);
	return started && watch.front.ending.type != MESSAGE_FAILED;
}

static void report_refusals(const struct learning *learning)
{
	const struct keyset *refused = &learning->refused;
	for (size_t i = 0; i < refused->count && i < REFUSALS_SHOWN; i++)
		console_warn(arena_printf(learning->arena,
					  "not learned, since the policy denies it: %s",
					  keyset_text(refused, i)));
	if (refused->count > REFUSALS_SHOWN)
		console_warn(arena_printf(learning->arena, "and %zu more",
					  refused->count - REFUSALS_SHOWN));
}

/* The output is checked before the run, which may be long. */
static bool check_output(const struct invocation *invocation, const struct place *place,
			 struct failure *failure)
{
	struct arena *arena = invocation->arena;
	const char *path = place_resolve(arena, place, invocation->output);
	if (path && file_type_of(arena, invocation->output) != FILE_IS_OTHER &&
	    place->look(arena, path_folder(arena, path)).type == ENTRY_FOLDER)
		return true;
	return fail(failure, CODE_POLICY_IO_FAILED,
		    "cannot write %s; name a regular file in a folder that exists",
		    invocation->output);
}

int command_learn(const struct invocation *invocation, struct failure *failure)
{
	struct arena *arena = invocation->arena;
	if (!invocation->output)
		return status_of(fail(failure, CODE_USAGE_ERROR, "learn needs -o FILE"));
	struct compilation loaded;
	struct policy policy = { 0 };
	struct learning learning = learning_new(arena, &policy);
	const char *program;
	int status;
	if (!system_find_program(arena, invocation->program[0], &program, failure) ||
	    !load_policy(invocation, NULL, &loaded, failure))
		return COMMAND_FAILED;
	/* The attached policy applies to this run and to later ones, so it stays out of the file. */
	struct artifact given = loaded.artifact;
	learning.proxied = invocation->proxy;
	learning.profiles = layers_profiles(loaded.layers);
	learning.command = violation_command(arena, invocation->program);
	struct launch launch = { .options = invocation->run,
				 .program = program,
				 .argv = invocation->program };
	if (!load_attached(invocation, program, &loaded, failure) ||
	    (invocation->proxy && !check_key_commands(invocation, &loaded, failure)) ||
	    !bind_loaded(&loaded, program, &policy, failure) ||
	    !check_output(invocation, &policy.place, failure))
		return COMMAND_FAILED;
	launch.in_use = loaded.in_use;
	launch.artifact = &loaded.artifact;
	learn_watch_secrets(&learning, &launch.facts);
	if (!learn_watch(&launch, &learning, &status, failure))
		return COMMAND_FAILED;

	report_refusals(&learning);
	if (status)
		console_warn("the command failed, so the policy may lack what a full run needs");
	const char *text = learn_policy_text(&learning, &given, failure);
	return text && file_replace(arena, invocation->output, bytes_of(text), failure)
		       ? status
		       : COMMAND_FAILED;
}
