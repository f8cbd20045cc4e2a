/* `profile list` and `profile show`. */
#include <string.h>

#include "base/host.h"
#include "cli/command.h"
#include "compiler/compiler.h"

static int print_text(const char *text, struct failure *failure)
{
	int error = host_write(HOST_STDOUT, text, strlen(text));
	return status_of(!error || fail(failure, CODE_POLICY_IO_FAILED,
					"cannot write to standard output: %s", strerror(error)));
}

int command_profile_list(const struct invocation *invocation, struct failure *failure)
{
	struct arena *arena = invocation->arena;
	struct text lines = { .arena = arena };
	for (const struct profile *profile = builtin_profiles; profile->name; profile++)
		text_printf(&lines, "%-16s %s\n", profile->name,
			    profile_description(arena, profile));
	return print_text(text_string(&lines), failure);
}

int command_profile_show(const struct invocation *invocation, struct failure *failure)
{
	const struct profile *profile =
		profile_named(invocation->arena, invocation->operands.items[0], failure);
	return profile ? print_text(profile->text, failure) : COMMAND_FAILED;
}
