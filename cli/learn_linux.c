/* A launch whose queries are all answered by the lesson. */
#include "compiler/learn/learn.h"

#include <stdlib.h>

#include "base/console.h"
#include "base/host.h"
#include "base/path.h"
#include "runtime/queries/host.h"
#include "runtime/posix/posix.h"

static void take(struct watch *watch, const struct query *query)
{
	struct request_seen request = { query->operation, query->subject, query->reason };
	watch_answer(watch, query->id, lesson_take(watch->context, &request));
}

static void start(void *context, struct launch launch, struct failure *failure)
{
	const struct lesson *lesson = context;
	/* The stand-in is the temp folder already, and what happens in it must come as queries. */
	launch.facts.has_temp = true;
	if (lesson->stand_in)
		setenv("TMPDIR", lesson->stand_in, 1);
	launch.envp = host_environment(lesson->arena);
	launch.options.traps = TRAPS_ALL;
	system_launch(lesson->arena, &launch, failure);
}

/*
 * The learned policy will give the command a private TMPDIR. A fresh folder in its place tells what
 * goes there from what goes to /tmp by name, which needs a rule.
 */
static void make_stand_in(struct lesson *lesson)
{
	const struct policy *policy = lesson->policy;
	const char *named = getenv("TMPDIR");
	lesson->temp =
		place_resolve(lesson->arena, &policy->place, named && *named ? named : "/tmp");
	if (!lesson->temp || !policy->ir->private_temp)
		return;
	struct verdict verdict = policy_decide(policy, OP_ALTER, lesson->temp);
	if (!verdict.allowed && !verdict.rule)
		lesson->stand_in = mkdtemp(arena_strdup(
			lesson->arena, path_join(lesson->arena, lesson->temp, "landstrip-XXXXXX")));
}

bool learn_watch(const struct launch *launch, struct lesson *lesson, int *status,
		 struct failure *failure)
{
	console_warn("the command is not confined: learning lets it do all that the policy does "
		     "not explicitly deny");
	make_stand_in(lesson);
	struct watch watch = {
		.arena = lesson->arena, .context = lesson, .start = start, .take = take
	};
	bool started = watch_start(&watch, launch, failure);
	while (started && watch_step(&watch, NULL, 0, -1))
		continue;
	*status = watch_shell_status(watch.status);
	temp_remove(lesson->stand_in);
	return started && watch_finish(&watch, launch, failure);
}
