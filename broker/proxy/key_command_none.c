#include "broker/proxy/key_sources.h"

#include "base/console.h"

const char *key_from_command(struct arena *arena, const struct policy *policy,
			     const struct credential_rule *rule)
{
	(void)policy;
	console_warn(arena_printf(arena, "there is no %s, since no command is run for a key here",
				  rule->variable));
	return NULL;
}
