/* The Windows plan: the token that a program gets, and the ACEs that open files to that token. */
#ifndef LANDSTRIP_WINDOWS_PLAN_H
#define LANDSTRIP_WINDOWS_PLAN_H

#include "targets/emitter.h"
#include "targets/windows/acl.h"

enum scope {
	/* The object and all beneath it, down to the next such entry. */
	SCOPE_TREE,
	/* The same for a denial outside every grant; needed only if ambient SIDs have the access. */
	SCOPE_GUARD,
	/* A folder on the way to a grant; its ACE adds to what it has, and is not inherited. */
	SCOPE_PASSAGE,
};

struct acl_entry {
	const char *path;
	enum scope scope;
	struct acl_access access;
};

struct rule_list {
	const struct bound_rule **items;
	size_t count;
};

/* Who the ACEs are for. */
struct run_identity {
	enum target_id target;
	const char *name;        /* of this run; an AppContainer's profile has it too */
	const char *sid;         /* the package's, or the one that restricts the token's writes */
	const char *account_sid; /* restricted users only */
	bool lpac;
	struct strings capabilities;
	struct strings trustees; /* each gets every ACE */
	struct strings ambient;  /* what else the token holds that files commonly admit */
	struct strings readers;  /* the same, but of no use for a write */
	/* The launching user, who must keep control of what an account creates. */
	const char *controller;
};

/* The plan of acl_emitter, for the three Windows targets, which differ in their token. */
struct acl_plan {
	struct acl_entry *entries; /* a folder's come before those beneath it */
	size_t entry_count;
	struct rule_list unenforced; /* denials that will not hold for paths made after launch */
	struct rule_list left_out; /* allowances that will not, or that cannot be granted at all */
	struct strings caches;     /* the user's, into which no tree entry reaches */
	struct gaps gaps;
	struct strings warnings;
};

/* "appContainer", "restrictedUser" or "writeRestrictedToken". */
const char *windows_mechanism(enum target_id target);
/* Refuses what the target could not enforce in any place. */
bool windows_supports(enum target_id target, const struct ir *ir, struct failure *failure);

struct run_identity identity_make(struct arena *arena, const struct artifact *artifact,
				  const char *name, const char *account_sid);
struct strings identity_trustees(struct arena *arena, enum target_id target, const char *name,
				 const char *account_sid);

/* Says where the entries fall short of the policy. */
void acl_plan_review(struct arena *arena, enum target_id target, const struct policy *policy,
		     struct acl_plan *plan);
/* Whether a rule opens a whole drive, which no plan does. */
bool rule_opens_drive(const struct bound_rule *rule);
/* The sources of filesystem.seedCache that only a profile opens, and the rules by which it does. */
struct strings unused_caches(struct arena *arena, const struct policy *policy);
bool rule_opens_cache(const struct bound_rule *rule, struct strings caches);

#endif
