/* The plan of landlock_emitter. */
#ifndef LANDSTRIP_TARGETS_LINUX_EMITTER_H
#define LANDSTRIP_TARGETS_LINUX_EMITTER_H

#include "targets/emitter.h"
#include "targets/linux/plan.h"

struct landlock_plan {
	struct plan plan;
	struct bytes filter; /* from plan_filter */
};

#endif
