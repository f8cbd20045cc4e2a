/* From the words of a command line to a checked invocation. */
#include "cli/commands.h"

#include <string.h>

#include "base/host.h"

static bool parse_options(struct cli_request *request, char **words, bool stop_at_operand,
			  struct command_line *line, struct failure *failure)
{
	unsigned mask = request->command->options | OPTIONS_GENERAL;
	const struct option_table tables[] = {
		{ cli_options, mask, &request->invocation },
		{ key_options(), mask, &request->invocation.sources },
		{ shared_options, mask, &request->shared },
	};
	return options_parse(request->invocation.arena, tables, COUNT_OF(tables), words,
			     stop_at_operand, line, failure);
}

/* The command's last word if it is directly in the group, otherwise NULL. */
static const char *command_word_in(const struct command *command, const struct command *group)
{
	const char *space = strrchr(command->name, ' ');
	size_t length = space ? (size_t)(space - command->name) : 0;
	if (command == group || length != strlen(group->name) ||
	    strncmp(command->name, group->name, length) != 0)
		return NULL;
	return space ? space + 1 : command->name;
}

static const struct command *command_named(const struct command *group, const char *word)
{
	for (const struct command *command = commands; command->name; command++) {
		const char *own = command_word_in(command, group);
		if (own && !strcmp(own, word))
			return command;
	}
	return NULL;
}

static bool enter_command(struct cli_request *request, const char *word, struct failure *failure)
{
	if (!strcmp(word, "help")) {
		request->shared.help = true;
		return true;
	}
	const struct command *command = command_named(request->command, word);
	if (!command && !strcmp(word, "windows"))
		return fail(failure, CODE_USAGE_ERROR,
			    "only Windows builds have the windows command");
	if (!command && request->command != commands)
		return fail(failure, CODE_USAGE_ERROR, "unknown command '%.200s'", word);
	struct invocation trial = { .arena = request->invocation.arena, .short_form = word };
	if (!command && !short_form_expand(&trial, failure))
		return false;
	request->command = command ? command : AGENT_COMMAND;
	return true;
}

static bool wants_information(const struct cli_request *request)
{
	return request->shared.help || request->shared.version;
}

static bool fail_no_command(const struct cli_request *request, struct failure *failure)
{
	struct text names = { .arena = request->invocation.arena };
	for (const struct command *command = commands; command->name; command++) {
		const char *word = command_word_in(command, request->command);
		if (word)
			text_printf(&names, "%s%s", names.length ? ", " : "", word);
	}
	return fail(failure, CODE_USAGE_ERROR, "name a command: %s", text_string(&names));
}

/* Advances past the command's name, and past any general options among its words. */
static bool find_command(struct cli_request *request, char ***words, struct failure *failure)
{
	while (request->command->arguments == TAKES_COMMAND) {
		struct command_line line;
		if (!parse_options(request, *words, true, &line, failure))
			return false;
		if (!line.rest || !line.rest[0])
			return wants_information(request) || fail_no_command(request, failure);
		if (!enter_command(request, line.rest[0], failure))
			return false;
		*words = line.rest + 1;
	}
	return true;
}

static bool take_arguments(struct invocation *invocation, enum arguments arguments,
			   const struct command_line *line, struct failure *failure)
{
	if (arguments == TAKES_PROGRAM || arguments == TAKES_PROGRAM_OR_NONE) {
		invocation->program = line->rest;
		return (arguments != TAKES_PROGRAM && !line->rest && !line->operands.count) ||
		       options_need_program(line, 0, failure);
	}
	invocation->operands = line->operands;
	if (arguments == TAKES_RUN_AND_PATHS) {
		invocation->program = line->rest;
		return line->operands.count < 2 ||
		       fail(failure, CODE_USAGE_ERROR, "unexpected '%.200s'; paths go after --",
			    line->operands.items[1]);
	}
	for (char **word = line->rest; word && *word; word++)
		strings_add(invocation->arena, &invocation->operands, *word);
	if (arguments == TAKES_OWN_WORDS)
		return true;

	size_t wanted = arguments == TAKES_TWO_OPERANDS ? 2 : arguments == TAKES_ONE_OPERAND;
	if (invocation->operands.count > wanted)
		return fail(failure, CODE_USAGE_ERROR, "unexpected '%.200s'%s",
			    invocation->operands.items[wanted],
			    wanted ? "" : "; a policy file goes after -p");
	return invocation->operands.count == wanted ||
	       fail(failure, CODE_USAGE_ERROR, "%s needed",
		    wanted == 1 ? "one argument is" : "two arguments are");
}

static bool check_stdin(const struct invocation *invocation, struct failure *failure)
{
	size_t uses = 0;
	for (size_t i = 0; i < invocation->sources.files.count; i++)
		uses += !strcmp(invocation->sources.files.items[i], "-");
	if (uses > 1)
		return fail(failure, CODE_USAGE_ERROR, "standard input can hold only one policy");
	if (uses && invocation->sources.format == FORMAT_BY_NAME)
		return fail(failure, CODE_USAGE_ERROR,
			    "a policy on standard input needs --policy-format json or yaml");
	return true;
}

/* Whoever writes a rule must never find that it was quietly left out. */
static bool check_conflicts(const struct invocation *invocation, struct failure *failure)
{
	if (invocation->artifact &&
	    (sources_have_rules(&invocation->sources) || invocation->sources.mode))
		return fail(failure, CODE_USAGE_ERROR,
			    "an artifact is the whole policy; leave out the policy options, or "
			    "compile them in");
	if (invocation->artifact && invocation->cache_dir)
		return fail(failure, CODE_USAGE_ERROR,
			    "--cache-dir is for policies; an artifact is compiled already");
	if (is_unconfined(invocation) &&
	    (sources_have_rules(&invocation->sources) || invocation->proxy))
		return fail(failure, CODE_USAGE_ERROR,
			    MODE_UNCONFINED " has no sandbox, so no rule would hold; use another "
					    "mode, or leave the rules out");
	return true;
}

/* landstrip is then the query host itself, and by default wants every denial as a query. */
static bool settle_ask(struct cli_request *request, struct failure *failure)
{
	struct shared_words *shared = &request->shared;
	if (!request->invocation.ask)
		return true;
	if (shared->trap_fd)
		return fail(failure, CODE_USAGE_ERROR,
			    "--ask and --trap-fd would both answer the queries; leave one out");
	if (is_unconfined(&request->invocation))
		return fail(failure, CODE_USAGE_ERROR,
			    MODE_UNCONFINED " has no sandbox, so --ask has nothing to ask");
	if (!shared->traps)
		shared->traps = "all";
	return strcmp(shared->traps, "none") != 0 ||
	       fail(failure, CODE_USAGE_ERROR, "with --traps none, --ask has nothing to ask");
}

/* What a short form turns on by itself, the launch drops where the system cannot do it. */
static bool settle_short_form(struct cli_request *request, struct failure *failure)
{
	struct invocation *invocation = &request->invocation;
	struct shared_words *shared = &request->shared;
	if ((invocation->no_record && shared->record) || (invocation->no_ask && invocation->ask))
		return fail(failure, CODE_USAGE_ERROR, "an option is given with its opposite");
	shared->traps = shared->traps ? shared->traps : "all";
	shared->trap_format = shared->trap_format ? shared->trap_format : "text";
	shared->record_by_default = !shared->record && !invocation->no_record;
	invocation->proxy = true;
	/* In a pipeline another program may be reading the keys, or drawing on the screen. */
	invocation->ask_by_default = !invocation->ask && !invocation->no_ask && !shared->trap_fd &&
				     strcmp(shared->traps, "none") != 0 &&
				     host_is_terminal(HOST_STDIN) && host_is_terminal(HOST_STDOUT);
	invocation->ask |= invocation->ask_by_default;
	return short_form_expand(invocation, failure);
}

/* A receipt takes what was written from the journal. */
static bool settle_report(struct cli_request *request, struct failure *failure)
{
	struct shared_words *shared = &request->shared;
	bool silent = shared->traps && !strcmp(shared->traps, "none");
	shared->record_by_default = !shared->record;
	return (!silent && !request->invocation.no_record &&
		!is_unconfined(&request->invocation)) ||
	       fail(failure, CODE_USAGE_ERROR,
		    "--report would see nothing under --traps none, --no-record "
		    "or " MODE_UNCONFINED);
}

static bool settle(struct cli_request *request, struct failure *failure)
{
	struct invocation *invocation = &request->invocation;
	if (invocation->short_form && !settle_short_form(request, failure))
		return false;
	if (invocation->report && !settle_report(request, failure))
		return false;
	if (invocation->as) {
		invocation->short_form = invocation->as;
		if (!short_form_expand(invocation, failure))
			return false;
		invocation->program = NULL;
	}
	if (invocation->policy_format)
		invocation->sources.format =
			strcmp(invocation->policy_format, "yaml") == 0 ? FORMAT_YAML : FORMAT_JSON;
	invocation->target = invocation->target_name ? target_named(invocation->target_name)
						     : target_of(system_target());
	if (is_unconfined(invocation) && request->shared.record)
		return fail(failure, CODE_USAGE_ERROR,
			    MODE_UNCONFINED " has no sandbox, so nothing could be recorded");
	return check_stdin(invocation, failure) && check_conflicts(invocation, failure) &&
	       settle_ask(request, failure) &&
	       run_options_settle(invocation->arena, &request->shared, &invocation->run, failure);
}

/*
 * Every word after an agent's name is the agent's, so landstrip's options come before it. The
 * request is left alone if the first word that is no option does not start a short form.
 */
static bool find_short_form(struct cli_request *request, char ***words, struct failure *failure)
{
	struct cli_request trial = *request;
	struct command_line line;
	trial.command = AGENT_COMMAND;
	bool parsed = parse_options(&trial, *words, true, &line, failure);
	if (!parsed || !line.rest || !line.rest[0] || !strcmp(line.rest[0], "help"))
		return parsed;
	trial.command = commands;
	if (!enter_command(&trial, line.rest[0], failure))
		return false;
	if (trial.command->options & OPTIONS_SHORT) {
		*request = trial;
		request->invocation.short_form = line.rest[0];
		*words = line.rest + 1;
	}
	return true;
}

bool cli_request_parse(struct arena *arena, char **words, struct cli_request *request,
		       struct failure *failure)
{
	*request = (struct cli_request){
		.command = commands,
		.invocation = { .arena = arena, .run = { .trap_fd = -1, .readable = true } }
	};
	if (!find_short_form(request, &words, failure) || !find_command(request, &words, failure))
		return false;
	if (wants_information(request))
		return true;
	if (request->command == AGENT_COMMAND) {
		request->invocation.program = words;
		return settle(request, failure);
	}

	enum arguments arguments = request->command->arguments;
	struct command_line line;
	if (!parse_options(request, words, arguments == TAKES_OWN_WORDS, &line, failure))
		return false;
	return wants_information(request) ||
	       (take_arguments(&request->invocation, arguments, &line, failure) &&
		settle(request, failure));
}
