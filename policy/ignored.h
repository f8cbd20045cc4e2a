/* ignoreViolations: the denials that nobody wants to hear of. No verdict depends on this. */
#ifndef LANDSTRIP_POLICY_IGNORED_H
#define LANDSTRIP_POLICY_IGNORED_H

#include "policy/ir.h"

struct violation {
	const char *command; /* its words, joined by spaces */
	const char *subject; /* a real path, or a network target */
	const char *home;    /* NULL if it is not known */
	const char *cwd;     /* for a read, the starting folder; otherwise NULL */
	const char *program; /* the caller's for a host, and the launch's for a path; or NULL */
};

bool violation_is_ignored(struct arena *arena, const struct ir *ir, struct violation violation);
/* The `command` of a violation. */
const char *violation_command(struct arena *arena, char *const *argv);

#endif
