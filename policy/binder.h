/* Shared by the parts of binding. */
#ifndef LANDSTRIP_BINDER_H
#define LANDSTRIP_BINDER_H

#include "policy/policy.h"

/* Appends one rule, and for a denial also pins each symlink on the way to it. */
void bind_resolved(struct arena *arena, struct policy *policy, const struct rule *source,
		   enum rule_role role, const struct resolution *where);
struct rule *builtin_rule(struct arena *arena, enum rule_kind kind, const char *path,
			  const char *why);
void bind_builtins(struct arena *arena, struct policy *policy);
void bind_caseless_twins(struct arena *arena, struct policy *policy);

#endif
