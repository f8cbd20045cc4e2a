/* The commands and options that need Linux's supervisor, in a build for another system. */
#include <stdio.h>
#include <string.h>

#include "base/host.h"
#include "cli/command.h"

#define NO_SESSIONS                                                                                \
	"sessions need Linux; without one, point TMPDIR at a folder that the policy lets each "    \
	"run write"
#define NO_RECORDING "only Linux can record a run"

#define REFUSE(command, message)                                                                   \
	int command(const struct invocation *invocation, struct failure *failure)                  \
	{                                                                                          \
		(void)invocation;                                                                  \
		return status_of(fail(failure, CODE_PLATFORM_UNSUPPORTED, message));               \
	}

REFUSE(command_learn, "policy learn needs Linux; learn the policy there, and use it here")
REFUSE(command_session_list, NO_SESSIONS)
REFUSE(command_session_end, NO_SESSIONS)
REFUSE(command_session_hold, NO_SESSIONS)
REFUSE(command_runs, NO_RECORDING)
REFUSE(command_changes, NO_RECORDING)
REFUSE(command_undo, NO_RECORDING)

struct recorder *prepare_recording(struct arena *arena, struct run_options *options)
{
	(void)options;
	(void)arena;
	return NULL;
}

/* A short form then reports as `run` does. */
bool collector_start(const struct invocation *invocation, struct launch *launch,
		     struct failure *failure)
{
	(void)invocation, (void)launch, (void)failure;
	return true;
}

bool session_join(struct arena *arena, struct launch *launch, struct failure *failure)
{
	(void)arena;
	(void)launch;
	return fail(failure, CODE_PLATFORM_UNSUPPORTED, NO_SESSIONS);
}

/* With no relay here, the answer is a line, and only "y" alone approves. */
bool dialog_confirm(struct arena *arena, const char *words)
{
	char line[8];
	const char *text = arena_printf(arena, "%sType a letter, then Enter: ", words);
	return host_is_terminal(HOST_STDIN) && host_is_terminal(HOST_STDERR) &&
	       !host_write(HOST_STDERR, text, strlen(text)) && fgets(line, sizeof(line), stdin) &&
	       line[0] == 'y' && strcspn(line, "\r\n") == 1;
}

void ask_launch(const struct invocation *invocation, struct compilation *loaded,
		struct launch launch, struct failure *failure)
{
	(void)invocation;
	(void)loaded;
	(void)launch;
	fail(failure, CODE_PLATFORM_UNSUPPORTED,
	     "--ask needs Linux, where a denied call can wait for an answer; leave it out");
}
