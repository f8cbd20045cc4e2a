/* `policy init`. */
#include <string.h>

#include "base/console.h"
#include "base/files.h"
#include "cli/command.h"
#include "compiler/init/init.h"

int command_init(const struct invocation *invocation, struct failure *failure)
{
	struct arena *arena = invocation->arena;
	const char *path = invocation->output ? invocation->output : "landstrip.yaml";
	struct place place = { 0 };
	bool allows_hosts;
	const char *suffix = strrchr(path, '.');
	if (!suffix || (strcmp(suffix, ".yaml") != 0 && strcmp(suffix, ".yml") != 0))
		return status_of(fail(failure, CODE_USAGE_ERROR,
				      "the policy is YAML, so its name must end in .yaml or .yml"));
	if (!system_place(arena, &place, failure))
		return COMMAND_FAILED;
	if (!file_write_new(arena, path, bytes_of(init_policy_text(arena, &place, &allows_hosts)),
			    failure))
		return COMMAND_FAILED;
	const char *done = arena_printf(
		arena, "Wrote %s. Read it, and then give it to `landstrip run%s` with -p.\n",
		text_visible(arena, path), allows_hosts ? " --proxy" : "");
	return status_of(console_print(done, failure));
}
