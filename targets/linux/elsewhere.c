/* The Linux row on other systems. Its filter and its plan depend on the machine that runs them. */
#include "targets/target.h"

static bool refuse(struct failure *failure)
{
	return fail(failure, CODE_PLATFORM_UNSUPPORTED,
		    "a Linux sandbox is compiled and inspected on Linux, on the architecture that "
		    "will run it");
}

static bool emit(struct arena *arena, struct artifact *artifact, struct failure *failure)
{
	(void)arena;
	(void)artifact;
	return refuse(failure);
}

/* Nothing else of a row is reached without a compiled artifact that passed its check. */
static bool check(struct arena *arena, const struct binding *binding, struct gaps *gaps,
		  struct failure *failure)
{
	(void)arena;
	(void)binding;
	(void)gaps;
	return refuse(failure);
}

const struct target linux_target = {
	.name = "linux", .id = TARGET_LINUX, .emit = emit, .check = check
};
