/* Without a supervisor, nothing knows which processes, sockets and files are a run's own. */
#include "cli/command.h"

static bool refuse(struct failure *failure)
{
	return fail(failure, CODE_PLATFORM_UNSUPPORTED,
		    "sessions need Linux; without one, point TMPDIR at a folder that the policy "
		    "lets each run write");
}

bool session_join(struct arena *arena, struct launch *launch, struct failure *failure)
{
	(void)arena;
	(void)launch;
	return refuse(failure);
}

int command_session_list(const struct invocation *invocation, struct failure *failure)
{
	(void)invocation;
	return status_of(refuse(failure));
}

int command_session_end(const struct invocation *invocation, struct failure *failure)
{
	return command_session_list(invocation, failure);
}
