#include "cli/commands.h"

#include <string.h>

#include "base/text.h"
#include "cli/command.h"

static void list_commands(struct text *out, const struct command *group)
{
	size_t skipped = *group->name ? strlen(group->name) + 1 : 0;
	text_add(out, "\nCommands:\n");
	for (const struct command *command = commands; command->name; command++)
		if (command->run && text_starts_with(command->name, group->name))
			text_printf(out, "  %-17s%s\n", command->name + skipped, command->summary);
	text_printf(out, "  %-17s%s\n", "help COMMAND", "Show a command's options, with examples");
}

static void list_options(struct text *out, const char *title, unsigned mask)
{
	if (!mask)
		return;
	text_printf(out, "\n%s:\n", title);
	options_describe(out, &(struct option_table){ .rows = cli_options, .mask = mask });
	options_describe(out, &(struct option_table){ .rows = key_options(), .mask = mask });
	options_describe(out, &(struct option_table){ .rows = shared_options, .mask = mask });
}

static void list_examples(struct text *out, const char *lines)
{
	text_add(out, "\nExamples:\n");
	for (const char *end; (end = strchr(lines, '\n')); lines = end + 1)
		text_printf(out, "  %.*s\n", (int)(end - lines), lines);
}

const char *command_help(struct arena *arena, const struct command *command)
{
	struct text out = { .arena = arena };
	text_printf(&out, "%s\n\nUsage: %s\n", command->summary, command->synopsis);
	if (command->arguments == TAKES_COMMAND)
		list_commands(&out, command);
	struct strings own = { 0 };
	if (!*command->name || command->arguments == TAKES_OWN_WORDS)
		own = short_forms_of_user(arena);
	for (size_t i = 0; i < own.count; i++)
		text_printf(&out, "%s  %s\n", i ? "" : "\nYour own agents:\n", own.items[i]);
	list_options(&out, "Policy (with none: read anything, write nothing, no network)",
		     command->options & OPTIONS_POLICY);
	list_options(&out, "Options",
		     (command->options & ~(unsigned)OPTIONS_POLICY) | OPTIONS_GENERAL);
	list_examples(&out, command->examples);
	text_add(&out, "\nManual: landstrip(1), landstrip-policy(5)\n");
	return text_string(&out);
}
