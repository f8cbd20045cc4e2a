#include "runtime/proxy/process.h"

#include "policy/ignored.h"

struct reporter reporter_of_launch(struct arena *arena, const struct launch *launch)
{
	const struct run_options *options = &launch->options;
	bool reported = options->traps != TRAPS_NONE;
	return (struct reporter){ .stream = reported ? options->trap_fd : -1,
				  .echo = reported,
				  .readable = options->readable,
				  .lines.screen = -1,
				  .ir = &launch->artifact->ir,
				  .command = violation_command(arena, launch->argv) };
}
