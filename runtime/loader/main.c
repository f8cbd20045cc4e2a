/* landstrip-exec: runs a program under an artifact, with no compiler in the process. */
#include "policy/artifact.h"
#include "base/console.h"
#include "base/host.h"
#include "base/run_options.h"
#include "runtime/loader/plain.h"
#include "runtime/system.h"

#define SYNOPSIS "landstrip-exec FILE [OPTIONS] -- PROGRAM [ARGS...]"

struct loader_request {
	struct arena *arena;
	char **words; /* the command line, less our own name */
	struct shared_words shared;
	struct option_table tables[2];
	struct command_line line;
	struct run_options options;
	bool proxy;
	const char *report;
};

static const struct option_row own_options[] = {
	{ "--proxy", NULL, OPTION_SWITCH, offsetof(struct loader_request, proxy), NULL,
	  "Reach the allowed domains through a proxy", OPTIONS_RUN },
	{ "--report", NULL, OPTION_VALUE, offsetof(struct loader_request, report), "FILE",
	  "Write the hosts, writes and denials as JSON", OPTIONS_RUN },
	{ 0 },
};

static bool parse(struct loader_request *request, struct failure *failure)
{
	if (!options_parse(request->arena, request->tables, COUNT_OF(request->tables),
			   request->words, false, &request->line, failure))
		return false;
	if (request->shared.help || request->shared.version)
		return true;
	if (!request->line.operands.count) {
		fail(failure, CODE_USAGE_ERROR, "no artifact is named");
		return false;
	}
	return options_need_program(&request->line, 1, failure) &&
	       run_options_settle_plain(request->arena, &request->shared, &request->options,
					failure);
}

static const char *help_text(const struct loader_request *request)
{
	struct text out = { .arena = request->arena };
	text_add(&out, "Run a program in the sandbox that an artifact describes\n\n"
		       "Usage: " SYNOPSIS "\n\nOptions:\n");
	for (size_t i = 0; i < COUNT_OF(request->tables); i++)
		options_describe(&out, &request->tables[i]);
	text_add(&out, "\nExample:\n"
		       "  landstrip policy compile -p policy.json -o policy.lsa\n"
		       "  landstrip-exec policy.lsa -- make\n");
	return text_string(&out);
}

/* The same command line, as `landstrip run` takes it. */
static char **hand_over_arguments(const struct loader_request *request, const char *landstrip,
				  const char *copy)
{
	struct arena *arena = request->arena;
	const char *file = request->line.operands.items[0];
	struct strings words = { 0 };
	strings_add(arena, &words, landstrip);
	strings_add(arena, &words, "run");
	if (copy)
		strings_add(arena, &words, arena_printf(arena, "--artifact-copy=%s", copy));
	for (char **word = request->words; *word; word++)
		strings_add(arena, &words,
			    *word == file ? arena_printf(arena, "--artifact=%s", file) : *word);
	strings_add(arena, &words, NULL);
	return (char **)words.items;
}

/* Only the landstrip installed with us will do: PATH may hold one that the sandbox wrote. */
static void hand_over(const struct loader_request *request, struct launch launch,
		      struct failure *failure)
{
	struct arena *arena = request->arena;
	const char *reason = arena_strdup(arena, failure->message);
	const char *copy;
	launch.program = host_sibling_program(arena, "landstrip");
	if (!launch.program) {
		fail_setup(failure, "loader",
			   "%s, which takes landstrip itself; install it in the same folder as "
			   "landstrip-exec",
			   reason);
		return;
	}
	console_debug(&launch.options, "%s: handing over to %s", reason, launch.program);
	if (!system_copy_artifact(arena, launch.in_use.items[0], launch.artifact->file, &copy,
				  failure))
		return;
	launch.argv = hand_over_arguments(request, launch.program, copy);
	system_hand_over(arena, launch, failure);
}

/* Returns only if the program has not run. */
static void load_and_launch(const struct loader_request *request, struct failure *failure)
{
	struct arena *arena = request->arena;
	const char *file = request->line.operands.items[0];
	struct artifact artifact;
	struct launch launch = { .artifact = &artifact,
				 .options = request->options,
				 .argv = request->line.rest,
				 .envp = host_environment(arena),
				 .in_use = request->line.operands,
				 .bind = plain_bind };
	if (!artifact_read(arena, file, &artifact, failure) ||
	    !artifact_expect(file, &artifact, system_target(), failure) ||
	    !system_find_program(arena, launch.argv[0], &launch.program, failure))
		return;
	if (plain_options(request->tables, COUNT_OF(request->tables), failure) &&
	    plain_launch(arena, &launch, failure))
		system_launch(arena, &launch, failure);
	if (needs_landstrip(failure))
		hand_over(request, launch, failure);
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
	else if (console_print(request->shared.help ? help_text(request)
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
	struct loader_request request = {
		.arena = &arena,
		.words = argv + (argv[0] != NULL),
		.tables = { { own_options, OPTIONS_RUN, &request },
			    { shared_options, OPTIONS_GENERAL | OPTIONS_RUN, &request.shared } },
		.options = { .trap_fd = -1 }
	};
	int status = serve(&request);
	arena_free(&arena);
	return status;
}
