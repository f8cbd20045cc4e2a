/* The user's ulimits are meant for each process of the job, but the supervisor works for them all. */
#ifndef LANDSTRIP_SUPERVISED_ULIMITS_H
#define LANDSTRIP_SUPERVISED_ULIMITS_H

#include <stdbool.h>
#include <sys/resource.h>

enum { LIFTED_LIMITS = 6 };

struct ulimits {
	struct rlimit given[LIFTED_LIMITS];
};

/* Raises this process's limits as far as it may, and notes what they were. */
void ulimits_lift(struct ulimits *limits);
/* For the program. Sets errno when it fails. */
bool ulimits_restore(const struct ulimits *limits);

#endif
