/* The ACL plan in the forms that people review. */
#ifndef LANDSTRIP_TARGETS_WINDOWS_H
#define LANDSTRIP_TARGETS_WINDOWS_H

#include "targets/windows/plan.h"

/* The plan of acl_emitter. */
struct windows_view {
	const struct policy *policy;
	struct run_identity identity;
	struct acl_plan plan;
};

#endif
