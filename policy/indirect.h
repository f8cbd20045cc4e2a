/*
 * Places that a policy names through a variable, the starting directory or a symlink in a project.
 * Its author never saw where they lead, and an earlier command may have made the symlink. That
 * run may have had another starting directory, so this run's rules do not say where it could write.
 */
#ifndef LANDSTRIP_POLICY_INDIRECT_H
#define LANDSTRIP_POLICY_INDIRECT_H

#include "policy/policy.h"

#define NOT_FOLLOWED                                                                               \
	"is not followed through the symlink %s, which a confined command could have made"

/* The git work trees that hold the starting directory, nearest first, and do not hold home. */
struct strings enclosing_work_trees(struct arena *arena, const struct place *place);
/*
 * The nearest of them, or else the starting directory. A command can narrow that by making a .git,
 * so what must stay hidden from its next run is looked for in outermost_top().
 */
const char *project_top(struct arena *arena, const struct place *place);
/* The last of them, or else the starting directory. No .git within it changes that. */
const char *outermost_top(struct arena *arena, const struct place *place);
/* Whether a real path lies there. Home and the folders above it are no project. */
bool path_is_projects(struct arena *arena, const struct place *place, const char *path);
#define DEPENDENCY_FOLDERS                                                                         \
	"node_modules bower_components .pnpm-store .yarn .venv venv .tox .nox "                    \
	"site-packages __pypackages__ vendor Pods"
/* Whether the first of these names is that of a folder which a package manager fills. */
bool starts_with_dependencies(const char *names);
/* The folder that the rule's path starts in. NULL for a variable, or a place that is not known. */
const char *anchor_folder(struct arena *arena, const struct place *place, const struct rule *rule);
/* The first symlink on the way that some command could have made to lead elsewhere, or NULL. */
const char *doubtful_link(struct arena *arena, const struct place *place,
			  const struct resolution *where);
/* Whether such a symlink lies in this work tree or starting directory, or in a folder above it. */
bool crosses_project_link(struct arena *arena, const struct place *place,
			  const struct resolution *where);

/* Whether any symlink on the way is one that this user could have made. */
bool crosses_users_link(const struct resolution *where);

/* Whether the rule is an allow that names such a place. */
bool allow_is_indirect(struct arena *arena, const struct place *place, const struct rule *rule,
		       const struct resolution *where);
/* Whether the rule is a denial that an allow reopens by the same variable and the same words. */
bool denial_is_reopened(const struct ir *ir, const struct rule *rule);
/*
 * Why an indirect allow must be left out, or NULL. `direct` is the policy without the rules for
 * which the two functions above are true.
 */
const char *indirect_objection(struct arena *arena, const struct policy *direct,
			       const struct rule *rule, const struct resolution *where);
/* Whether the program stays readable, though symlinks lead to it. The policy has no matcher yet. */
bool program_may_be_reopened(struct arena *arena, const struct policy *policy,
			     const struct resolution *where);

#endif
