/* Linux, on other systems. Its filter and its plan depend on the machine that runs them. */
#include "targets/target.h"

static bool refuse(struct failure *failure)
{
	return fail(failure, CODE_PLATFORM_UNSUPPORTED,
		    "a Linux sandbox is compiled and inspected on Linux, on the architecture that "
		    "will run it");
}

bool linux_emit(struct arena *arena, struct artifact *artifact, struct failure *failure)
{
	(void)arena;
	(void)artifact;
	return refuse(failure);
}

static bool plan(struct arena *arena, struct emission *emission, struct failure *failure)
{
	(void)arena;
	(void)emission;
	return refuse(failure);
}

const struct emitter landlock_emitter = { .plan = plan };
/* With no plan, there is never one to describe or print. */
const struct describer landlock_describer = { .only_layer = "none" };
