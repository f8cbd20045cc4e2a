/*
 * The guard of git: which paths make git run code, in any repository, old or new.
 *
 * A folder is a repository if it is named .git, if it lies where a repository keeps those of its
 * submodules and worktrees, or if it has the entries by which git knows one. The answers therefore
 * depend on the disk, and only a supervisor can enforce them. Every other back end goes by the
 * plain denials that binding adds for the repositories that it finds (policy/git/survey.h).
 */
#ifndef LANDSTRIP_POLICY_GIT_GUARD_H
#define LANDSTRIP_POLICY_GIT_GUARD_H

#include "policy/decide.h"

/* What a back end with no supervisor lists, as a gap that the manual accepts. */
#define GIT_GUARD_GAP                                                                              \
	"git is guarded only by denying the hooks and config of the repositories found at "        \
	"launch: harmless settings cannot be changed, and new or nested repositories and the "     \
	"state of a rebase are not guarded; a git command that is refused a file can stop half "   \
	"way"

enum git_rule { GIT_RULE_CODE, GIT_RULE_CONFIG, GIT_RULE_UNKNOWN, GIT_RULES };

/* What binding learnt. */
struct git_guard {
	struct strings repositories; /* real; they keep their config file */
	struct strings remotes;      /* keys such as "remote.origin.url" that these have */
	struct strings upstreams;    /* keys such as "branch.main.remote" that these have */
	struct strings promisors;    /* the remotes that the user's own settings make promisors */
	struct strings sources;      /* the addresses that these repositories fetch from unasked */
	struct strings user_hooks;   /* the values of core.hooksPath in the user's own settings */
	struct strings fixtures;     /* real folders that are left unguarded */
	const char *templates;       /* the folder from which git fills a new repository */
	const char *notes;           /* the folder for those of remotes.h, or NULL */
	const struct git_approval **approved_hooks; /* private to hooks.c */
	/* What denials cite: in any other repository, and in one that was found at launch. */
	struct bound_rule rules[2][GIT_RULES];
};

enum git_part {
	GIT_ORDINARY,
	GIT_FOLDER, /* holds some of the parts below, so it must not lead elsewhere */
	GIT_LOCK,   /* what git renames to one of the judged files */
	GIT_HOOK,   /* or a remote in the old form, which is a file too */
	/* From here on, files that are judged by their content (policy/git/content.h). */
	GIT_CONFIG,
	GIT_POINTER, /* named .git; a folder may have that name too */
	GIT_COMMONDIR,
	GIT_TODO,
	GIT_STRATEGY,
	GIT_STRATEGY_OPTIONS,
	GIT_PICK_OPTIONS,
	GIT_APPLY_OPTIONS,
	GIT_SIGN_OPTION,
	GIT_CONFLICTS,
	GIT_INDEX,
	GIT_TABLES,
};

struct git_role {
	enum git_part part;
	size_t repository;   /* the length of its repository's path, if part is not ordinary */
	bool among_children; /* beneath a repository's modules or worktrees */
	bool is_moved;       /* by core.hooksPath, and then `repository` is 0 */
};

/* The policy as a supervisor enforces it: the guard in place of the plain denials that approximate it. */
struct policy policy_with_git_guard(struct arena *arena, const struct policy *policy);

/* Whether the guard is on and holds there. It leaves the private temp folder and fixtures. */
bool git_guards(const struct policy *policy, const char *path);
/* Whether the path's spelling alone shows that it has no role, and makes no repository. */
bool git_ignores(const struct policy *policy, const char *path);
struct git_role git_role_of(const struct policy *policy, const char *path);
/* The same, once the first `repository` bytes of the path have become a repository. */
struct git_role git_role_in(const struct policy *policy, const char *path, size_t repository);
/* Whether that folder is named .git, was found at launch, or has the entries of a repository. */
bool git_is_repository(const struct policy *policy, const char *path, size_t length);
/* The length of the innermost repository in which git may use this path, or 0. */
size_t git_repository_around(const struct policy *policy, const char *path);
/* Whether this is a file in that repository which is neither git's nor allowed by name. */
bool git_is_unknown(const struct policy *policy, const char *path, size_t repository);
/* Whether making this entry would turn the folder that holds it into a repository. */
bool git_completes_repository(const struct policy *policy, const char *path);
bool git_was_found_at_launch(const struct policy *policy, const char *repository, size_t length);
/* Whether the path lies in such a repository. */
bool git_is_users(const struct policy *policy, const char *path);
const struct bound_rule *git_rule(const struct policy *policy, enum git_rule kind,
				  const char *path);
/* The guard's denial, or NULL. policy_decide asks unless a rule has denied the operation. */
const struct bound_rule *git_denial(const struct policy *policy, enum operation operation,
				    const char *path);

#endif
