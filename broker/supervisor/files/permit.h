/* From the policy's verdict to a call's fate: the command's own things, approvals and denials. */
#ifndef LANDSTRIP_SUPERVISOR_PERMIT_H
#define LANDSTRIP_SUPERVISOR_PERMIT_H

#include "broker/supervisor/core/found.h"

/* Each gives 0 or a negative errno. */
int permit_path(struct call_request *request, enum operation operation, struct found *found);
/* The same for OP_READ, but a folder needs only to be listable. */
int permit_reading(struct call_request *request, struct found *found);
/* Denies, unless the host has approved just this. */
int deny_path(struct call_request *request, enum operation operation, const struct found *found,
	      struct verdict verdict);
/* Denies a change for good, by a rule of our own about `path` that says `why`. */
int deny_change(struct call_request *request, const struct found *found, const char *path,
		const char *why);
int deny_target(struct call_request *request, enum operation operation, const char *target);

#endif
