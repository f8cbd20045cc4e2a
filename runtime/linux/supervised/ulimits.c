#include "runtime/linux/supervised/ulimits.h"

#include <stddef.h>

static const int resources[LIFTED_LIMITS] = { RLIMIT_CPU,   RLIMIT_FSIZE, RLIMIT_NOFILE,
					      RLIMIT_NPROC, RLIMIT_AS,    RLIMIT_DATA };

void ulimits_lift(struct ulimits *limits)
{
	for (size_t i = 0; i < LIFTED_LIMITS; i++) {
		struct rlimit *given = &limits->given[i];
		getrlimit(resources[i], given);
		/* A hard limit gives way only to root. */
		if (given->rlim_cur != RLIM_INFINITY &&
		    prlimit(0, resources[i], &(struct rlimit){ RLIM_INFINITY, RLIM_INFINITY },
			    NULL) < 0)
			prlimit(0, resources[i],
				&(struct rlimit){ given->rlim_max, given->rlim_max }, NULL);
	}
}

bool ulimits_restore(const struct ulimits *limits)
{
	for (size_t i = 0; i < LIFTED_LIMITS; i++)
		if (limits->given[i].rlim_cur != RLIM_INFINITY &&
		    prlimit(0, resources[i], &limits->given[i], NULL) < 0)
			return false;
	return true;
}
