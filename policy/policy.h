/* A policy bound to a place: its rules with their real paths. */
#ifndef LANDSTRIP_POLICY_H
#define LANDSTRIP_POLICY_H

#include "base/failure.h"
#include "policy/ir.h"
#include "policy/keys.h"
#include "policy/place.h"

/* Why a bound rule exists. */
enum rule_role {
	ROLE_POLICY,  /* the policy has it */
	ROLE_LINK,    /* a symlink on the way to a denied path; `source` is that denial */
	ROLE_IN_USE,  /* a policy file, artifact or cache folder */
	ROLE_BUILTIN, /* devices, the program, the private temp folder, launchers, disks, git */
	ROLE_CLOSED,  /* see policy/closed.h; `path` is how the paths that it covers start */
};

struct bound_rule {
	enum rule_kind kind;
	enum rule_role role;
	const char *path;    /* absolute and real as far as it exists; never a pattern */
	const char *pattern; /* beneath path, as in struct rule; or NULL */
	bool glob;
	bool liftable;             /* a write denial that ends where allowWrite names a path */
	enum entry_type type;      /* of path, when bound */
	const struct rule *source; /* never NULL: built-in rules get one too */
};

/* Whether it matches its whole path, and not only some of the names beneath. */
bool rule_covers_its_path(const struct bound_rule *rule);

struct policy {
	const struct ir *ir; /* with the facts of the run applied */
	struct place place;  /* with cwd and home made real */
	struct bound_rule *rules;
	size_t rule_count;
	struct bound_rule *closed;
	size_t closed_count;
	struct strings warnings; /* for launch to print */
	struct matcher *matcher;
	struct guarded_files *guarded; /* NULL unless the policy has guardFiles */
	const struct git_guard *git;   /* NULL unless the policy guards git */
	struct masks *masks;           /* NULL unless the policy masks something, or would */
	const char *temp_owners;       /* its real path, or NULL: see policy/state_folder.h */
	const char *temp_project;      /* who owns the run's temp files; NULL if it may make none */
	bool has_liftable;             /* some denial may be liftable */
	struct seed *seeds;            /* those that a launch has prepared: see broker/seeds.h */
	size_t seed_count;
	bool seeds_watch_lists; /* one of them copies a folder in when it is listed */
	bool proxied; /* the supervisor hands lookups and connections to the run's own proxy */
	bool git_is_guarded; /* by more than plain rules: see policy_with_git_guard */
};

/* The result lives in the arena. */
bool policy_bind(struct arena *arena, const struct ir *ir, const struct place *place,
		 struct policy *policy, struct failure *failure);

/* The first step of binding: resolves the place's folders, and finds its cache and private home. */
bool place_make_real(struct arena *arena, const struct ir *ir, struct place *place,
		     struct failure *failure);

/* Makes the matcher anew from the rules. */
void policy_rebuild(struct arena *arena, struct policy *policy);
/*
 * A project adds denials unasked, so what one of them outranks must not be lost. This is the policy
 * but for the denials whose origin starts with `origin`, or with `others` those whose origin does not.
 */
struct policy policy_without_denials(struct arena *arena, const struct policy *policy,
				     const char *origin, bool others);
/* The same policy with scratch memory of its own, which each thread that asks it needs. */
struct policy policy_for_thread(struct arena *arena, const struct policy *policy);

/* Grants a private temp folder to a policy that was bound without one. `path` is real. */
void policy_grant_temp(struct arena *arena, struct policy *policy, const char *path);

/* Whether nobody should be advised to open the socket that this target names. */
bool socket_runs_commands(struct arena *arena, const struct policy *policy, const char *target);
#define RUNS_COMMANDS "that socket runs commands outside the sandbox, so do that step outside"

/* Shared by the parts of binding. */
/* Appends one rule, and for a denial also pins each symlink on the way to it. */
void bind_resolved(struct arena *arena, struct policy *policy, const struct rule *source,
		   enum rule_role role, const struct resolution *where);
struct rule *builtin_rule(struct arena *arena, enum rule_kind kind, const char *path,
			  const char *why);
void bind_builtins(struct arena *arena, struct policy *policy);
void bind_caseless_twins(struct arena *arena, struct policy *policy, size_t first_rule);

#endif
