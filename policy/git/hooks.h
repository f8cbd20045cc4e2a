/*
 * The folders that core.hooksPath names in work trees that binding has not seen: those of nested
 * repositories, and worktrees that are made during the run. These are looked up at each change.
 */
#ifndef LANDSTRIP_POLICY_GIT_HOOKS_H
#define LANDSTRIP_POLICY_GIT_HOOKS_H

#include "policy/git/guard.h"

/* The names of git's hooks, as globs. */
#define GIT_HOOK_NAMES                                                                             \
	"pre-* post-* *-msg update p4-* proc-receive push-to-checkout reference-transaction "      \
	"sendemail-validate"

struct git_hooks {
	const char *folder;   /* NULL if there is none */
	const char *original; /* the same folder of the main work tree, for a linked one; or NULL */
};

/* Whether the spelling makes a path worth that lookup: it has a hook's name, or its folder's. */
bool git_may_be_moved_hook(const struct policy *policy, const char *path);
/* A folder of hooks that holds this real path, is it, or lies beneath it. */
struct git_hooks git_hooks_near(struct arena *arena, const struct policy *policy, const char *path);
/* Whether the work tree already has hooks that it would run if `git_dir` became its repository. */
bool git_hooks_lie_ready(struct arena *arena, const struct policy *policy, const char *tree,
			 const char *git_dir);
/* Whether an allowWrite entry names just this real path. */
bool git_is_named_writable(const struct policy *policy, const char *path);
/* Once a person has let this repository's core.hooksPath be set, the run may fill that folder. */
void git_hooks_approve(struct arena *lasting, const struct policy *policy, const char *repository);

#endif
