/* Keeps the keys of network.credentials out of the processes that stay beside a command. */
#include "base/console.h"
#include "policy/environment.h"
#include "runtime/launch.h"

void launch_withhold_keys(struct arena *arena, const struct launch *launch, bool proxied)
{
	const struct environment *rules = &launch->artifact->ir.environment;
	struct strings names = environment_erase_keys(arena, rules, launch->envp);
	for (size_t i = 0; i < names.count; i++)
		if (!environment_is_key(arena, rules, names.items[i]))
			console_warn(arena_printf(arena,
						  "%s is withheld from the command, because it "
						  "holds a key of network.credentials",
						  names.items[i]));
		else if (!proxied)
			console_warn(arena_printf(arena,
						  "%s is withheld from the command, because "
						  "network.credentials lists it; add --proxy to "
						  "let the command use it",
						  names.items[i]));
}
