/* Only on Linux can a denied call wait for an answer. */
#include "cli/ask/ask.h"

void ask_launch(const struct invocation *invocation, struct compilation *loaded,
		struct launch launch, launch_fn *proceed, struct failure *failure)
{
	(void)invocation;
	(void)loaded;
	(void)launch;
	(void)proceed;
	fail(failure, CODE_PLATFORM_UNSUPPORTED,
	     "--ask needs Linux, where a denied call can wait for an answer; leave it out");
}
