#include "cli/command.h"

struct recorder *prepare_recording(struct arena *arena)
{
	(void)arena;
	return NULL;
}

int command_runs(const struct invocation *invocation, struct failure *failure)
{
	(void)invocation;
	return status_of(fail(failure, CODE_PLATFORM_UNSUPPORTED, "only Linux can record a run"));
}

int command_changes(const struct invocation *invocation, struct failure *failure)
{
	return command_runs(invocation, failure);
}

int command_undo(const struct invocation *invocation, struct failure *failure)
{
	return command_runs(invocation, failure);
}
