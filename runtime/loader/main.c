/* landstrip-exec: runs a program under an artifact, with no compiler in the process. */
#include <stdlib.h>
#include <string.h>

#include "policy/artifact_file.h"
#include "base/console.h"
#include "base/host.h"
#include "base/run_options.h"
#include "runtime/launch.h"
#include "runtime/system.h"
#include "runtime/withhold.h"

#define SYNOPSIS "landstrip-exec FILE [OPTIONS] -- PROGRAM [ARGS...]"

struct loader_request {
	struct arena *arena;
	char **words; /* the command line, less our own name */
	struct shared_words shared;
	struct command_line line;
	struct run_options options;
	bool proxy;
};

static const struct option_row own_options[] = {
	{ "--proxy", NULL, OPTION_SWITCH, offsetof(struct loader_request, proxy), NULL,
	  "Reach the allowed domains through a proxy", OPTIONS_RUN },
	{ 0 },
};

static struct option_table table_for(struct shared_words *shared)
{
	return (struct option_table){ shared_options, OPTIONS_GENERAL | OPTIONS_RUN, shared };
}

static bool parse(struct loader_request *request, struct failure *failure)
{
	const struct option_table tables[] = { { own_options, OPTIONS_RUN, request },
					       table_for(&request->shared) };
	if (!options_parse(request->arena, tables, COUNT_OF(tables), request->words, false,
			   &request->line, failure))
		return false;
	if (request->shared.help || request->shared.version)
		return true;
	if (!request->line.operands.count)
		return fail(failure, CODE_USAGE_ERROR, "no artifact is named");
	return options_need_program(&request->line, 1, failure) &&
	       run_options_settle(request->arena, &request->shared, &request->options, failure);
}

static const char *help_text(struct arena *arena)
{
	struct text out = { .arena = arena };
	struct option_table table = table_for(NULL);
	text_add(&out, "Run a program in the sandbox that an artifact describes\n\n"
		       "Usage: " SYNOPSIS "\n\nOptions:\n");
	options_describe(&out, &(struct option_table){ own_options, OPTIONS_RUN, NULL });
	options_describe(&out, &table);
	text_add(&out, "\nExample:\n"
		       "  landstrip policy compile -p policy.json -o policy.lsa\n"
		       "  landstrip-exec policy.lsa -- make\n");
	return text_string(&out);
}

/* The same command line, as `landstrip run` takes it. */
static char **hand_over_arguments(const struct loader_request *request, const char *landstrip)
{
	const char *file = request->line.operands.items[0];
	char **argv = NULL;
	size_t count = 0;
	*arena_push(request->arena, argv, count) = arena_strdup(request->arena, landstrip);
	*arena_push(request->arena, argv, count) = arena_strdup(request->arena, "run");
	for (char **word = request->words; *word; word++)
		*arena_push(request->arena, argv, count) =
			*word == file ? arena_printf(request->arena, "--artifact=%s", file) : *word;
	*arena_push(request->arena, argv, count) = NULL;
	return argv;
}

/* Only the landstrip installed with us will do: PATH may hold one that the sandbox wrote. */
static void hand_over(const struct loader_request *request, struct launch launch,
		      const char *reason, struct failure *failure)
{
	launch.program = host_sibling_program(request->arena, "landstrip");
	if (!launch.program) {
		fail_setup(failure, "loader",
			   "%s, which takes landstrip itself; install it in the same folder as "
			   "landstrip-exec",
			   reason);
		return;
	}
	console_debug(&launch.options, "%s: handing over to %s", reason, launch.program);
	launch.argv = hand_over_arguments(request, launch.program);
	if (launch.options.trap_fd >= 0)
		*arena_push(request->arena, launch.options.inherit, launch.options.inherit_count) =
			launch.options.trap_fd;
	launch.options.trap_fd = -1;
	/* An artifact that came as a descriptor is read once more; the program will not get it. */
	const char *file = request->line.operands.items[0];
	if (!strncmp(file, "/dev/fd/", strlen("/dev/fd/")))
		*arena_push(request->arena, launch.options.inherit, launch.options.inherit_count) =
			(int)strtol(file + strlen("/dev/fd/"), NULL, 10);
	system_launch_unconfined(request->arena, &launch, failure);
}

static void launch_here(struct arena *arena, const struct launch *launch, struct failure *failure)
{
	launch_withhold_keys(arena, launch, false);
	system_launch(arena, launch, failure);
}

/* Returns only if the program has not run. */
static void load_and_launch(const struct loader_request *request, struct failure *failure)
{
	struct arena *arena = request->arena;
	const char *file = request->line.operands.items[0];
	struct artifact artifact;
	struct bytes attached = { 0 };
	struct launch launch = { .artifact = &artifact,
				 .options = request->options,
				 .argv = request->line.rest,
				 .envp = host_environment(arena),
				 .in_use = request->line.operands };
	if (request->proxy) {
		hand_over(request, launch, "--proxy starts a proxy", failure);
		return;
	}
	if (!artifact_read(arena, file, &artifact, failure) ||
	    !artifact_expect(file, &artifact, system_target(), failure) ||
	    !system_find_program(arena, launch.argv[0], &launch.program, failure) ||
	    !system_attached_policy(arena, launch.program, &attached, failure))
		return;

	if (artifact.revision != ARTIFACT_REVISION)
		hand_over(request, launch,
			  arena_printf(arena, "%s was compiled by another release", file), failure);
	else if (launch.options.session.name)
		hand_over(request, launch, "--session is given", failure);
	else if (launch.options.record)
		hand_over(request, launch, "--record is given", failure);
	else if (ir_has_limits(&artifact.ir))
		hand_over(request, launch, "the policy sets limits", failure);
	else if (attached.data)
		hand_over(request, launch,
			  arena_printf(arena, "%s has a policy attached", launch.program), failure);
	else
		launch_here(arena, &launch, failure);
}

static int serve(struct loader_request *request)
{
	struct arena *arena = request->arena;
	struct failure failure;
	if (!parse(request, &failure))
		return console_report_usage(arena, run_options_readable(&request->shared), &failure,
					    SYNOPSIS, "landstrip-exec");

	if (!request->shared.help && !request->shared.version)
		load_and_launch(request, &failure);
	else if (console_print(request->shared.help ? help_text(arena)
						    : "landstrip-exec " LANDSTRIP_VERSION "\n",
			       &failure))
		return 0;
	return console_report(arena, &request->options, &failure);
}

int main(int argc, char **argv)
{
	(void)argc;
	struct arena arena = { 0 };
	argv = host_start(&arena, argv);
	struct loader_request request = { .arena = &arena,
					  .words = argv + (argv[0] != NULL),
					  .options = { .trap_fd = -1 } };
	system_resume(&arena, request.words);
	int status = serve(&request);
	arena_free(&arena);
	return status;
}
