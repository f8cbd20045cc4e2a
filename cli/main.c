#include "cli/commands.h"
#include "base/console.h"
#include "base/host.h"

static int run_command(const struct cli_request *request, struct failure *failure)
{
	const struct invocation *invocation = &request->invocation;
	if (request->shared.help)
		return status_of(
			console_print(command_help(invocation->arena, request->command), failure));
	if (request->shared.version)
		return status_of(console_print("landstrip " LANDSTRIP_VERSION "\n", failure));
	return request->command->run(invocation, failure);
}

static int report(const struct cli_request *request, const struct failure *failure)
{
	const struct invocation *invocation = &request->invocation;
	const struct command *command = request->command;
	if (failure->code != CODE_USAGE_ERROR)
		return console_report(invocation->arena, &invocation->run, failure);
	const char *name = arena_printf(invocation->arena, "landstrip%s%s",
					*command->name ? " " : "", command->name);
	bool readable = run_options_readable(&request->shared) ||
			(invocation->short_form && !request->shared.trap_format);
	return console_report_usage(invocation->arena, readable, failure, command->synopsis, name);
}

int main(int argc, char **argv)
{
	(void)argc;
	struct arena arena = { 0 };
	struct cli_request request;
	struct failure failure;
	arena_expect_much(&arena);
	argv = host_start(&arena, argv);
	system_resume(&arena, argv + (argv[0] != NULL));
	int status = cli_request_parse(&arena, argv + (argv[0] != NULL), &request, &failure)
			     ? run_command(&request, &failure)
			     : COMMAND_FAILED;
	if (status == COMMAND_FAILED)
		status = report(&request, &failure);
	arena_free(&arena);
	return status;
}
