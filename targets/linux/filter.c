#include "targets/linux/filter.h"

#include "targets/linux/calls.h"

/* One filter serves every policy: which of its groups trap depends on the place, so binding says. */
bool linux_emit(struct arena *arena, struct artifact *artifact, struct failure *failure)
{
	(void)arena;
	(void)failure;
	artifact->architecture = architecture_names[ARCH_NATIVE];
	artifact->compiled = linux_filter;
	return true;
}
