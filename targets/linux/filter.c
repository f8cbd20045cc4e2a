#include "targets/linux/filter.h"

#include "targets/linux/calls.h"

/* One filter serves every policy: which of its groups trap depends on the place, so binding says. */
bool linux_emit(struct arena *arena, struct artifact *artifact, struct failure *failure)
{
	(void)arena;
	(void)failure;
	artifact->architecture = architecture_names[ARCH_NATIVE];
	artifact->compiled = (struct bytes){ (const unsigned char *)linux_filter,
					     linux_filter_length * sizeof(linux_filter[0]) };
	return true;
}
