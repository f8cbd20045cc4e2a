/* Only on Linux can a denied call wait for an answer. */
#include "compiler/learn/learn.h"

bool learn_watch(const struct launch *launch, struct lesson *lesson, int *status,
		 struct failure *failure)
{
	(void)launch;
	(void)lesson;
	(void)status;
	return fail(failure, CODE_PLATFORM_UNSUPPORTED,
		    "policy learn needs Linux; learn the policy there, and use it here");
}
