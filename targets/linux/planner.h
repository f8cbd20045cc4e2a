/* The parts of plan_make. */
#ifndef LANDSTRIP_LINUX_PLANNER_H
#define LANDSTRIP_LINUX_PLANNER_H

#include "targets/linux/plan.h"
#include "policy/matcher.h"

void plan_grant(struct arena *arena, struct plan *plan, const char *path, uint64_t rights,
		bool folder);
/* Sets reads and listable, and adds the grants for reading. */
void plan_reads(struct arena *arena, const struct policy *policy, struct plan *plan);
void plan_routes(const struct policy *policy, enum trap_level traps, struct plan *plan);
void plan_gaps(struct arena *arena, const struct policy *policy, enum trap_level traps,
	       struct plan *plan);

bool opens_any_tcp(const struct ir *ir);

#endif
