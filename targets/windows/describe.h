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

void windows_describe_json(struct text *out, const char *key, const struct windows_view *view);
void windows_describe_text(struct text *out, const struct windows_view *view);

#endif
