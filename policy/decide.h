/* The one function that says what a bound policy allows on a path. */
#ifndef LANDSTRIP_POLICY_DECIDE_H
#define LANDSTRIP_POLICY_DECIDE_H

#include "policy/policy.h"

enum operation {
	OP_READ,
	OP_WRITE,
	OP_ALTER,   /* a write to a name or to metadata, which RULE_DEVICE does not open */
	OP_CONNECT, /* to a Unix socket */
	OP_BIND,
	OP_LIST, /* reading a folder, which hideContent leaves open */
};

struct verdict {
	bool allowed;
	bool final; /* denied, and no answer to a query changes that */
	/* NULL when a default or a network switch decided; a denial without a rule is allow_miss. */
	const struct bound_rule *rule;
};

/* `path` is real and absolute. */
struct verdict policy_decide(const struct policy *policy, enum operation operation,
			     const char *path);
/* The same, but a read of what is now a folder is taken for a listing. */
struct verdict policy_decide_here(struct arena *arena, const struct policy *policy,
				  enum operation operation, const char *path);

/* Whether a policy, bound without one, is owed a private folder in this real temp folder. */
bool policy_wants_temp(const struct policy *policy, const char *temp);
/* A policy that allows any write also gets new ptys, unless it denies them. */
bool policy_allows_ptys(const struct policy *policy);

#endif
