#include "base/linux/landlock.h"

#include <unistd.h>

int landlock_create(struct ruleset_attr handled)
{
	return (int)syscall(NR_LANDLOCK_CREATE_RULESET, &handled, sizeof(handled), 0);
}

bool landlock_allow_path(int ruleset, int fd, uint64_t rights)
{
	struct path_rule_attr rule = { rights, fd };
	return !syscall(NR_LANDLOCK_ADD_RULE, ruleset, LANDLOCK_PATH_RULE, &rule, 0);
}

bool landlock_allow_port(int ruleset, uint16_t port, uint64_t rights)
{
	struct port_rule_attr rule = { rights, port };
	return !syscall(NR_LANDLOCK_ADD_RULE, ruleset, LANDLOCK_PORT_RULE, &rule, 0);
}

bool landlock_restrict(int ruleset)
{
	return !syscall(NR_LANDLOCK_RESTRICT_SELF, ruleset, 0);
}
