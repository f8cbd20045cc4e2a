/*
 * On Linux every policy closes the places in /dev where the user's other programs keep what they are
 * doing: terminals, shared memory and message queues. These are not among the bound rules, since they
 * yield to any entry that names them, and must not make a policy one that limits reads.
 */
#ifndef LANDSTRIP_POLICY_CLOSED_H
#define LANDSTRIP_POLICY_CLOSED_H

#include "policy/matcher.h"

void bind_closed(struct arena *arena, struct policy *policy);
/* The built-in denial that is about this path, whether or not it holds there; or NULL. */
const struct bound_rule *closed_rule(const struct policy *policy, const char *path);
/* That denial, if nothing opens the path. The rules must allow reading at `cursor`. */
const struct bound_rule *closed_denial(const struct policy *policy, const struct cursor *cursor,
				       const char *path);

#endif
