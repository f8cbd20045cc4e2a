/* Whether new content for one of git's files could make git run code. */
#ifndef LANDSTRIP_POLICY_GIT_CONTENT_H
#define LANDSTRIP_POLICY_GIT_CONTENT_H

#include "policy/git/guard.h"
#include "policy/git/settings.h"

struct git_change {
	const char *path; /* real */
	struct git_role role;
	struct bytes before, after; /* a NUL follows each */
};

struct git_judgement {
	/* One for each setting or fault; none if the change is harmless. */
	struct bound_rule *denials;
	size_t denial_count;
	struct bytes content; /* what to install */
	/*
	 * Real paths that the content names, which must not come to lead elsewhere. One that ends
	 * in "/" is a repository's, so no prepared folder may take its place either.
	 */
	struct strings relies_on;
};

struct git_judgement git_judge(struct arena *arena, const struct policy *policy,
			       const struct git_change *change);
/*
 * Whether the user has an original of this file: among the templates that git copies to a new
 * repository, or among the main work tree's hooks.
 */
bool git_has_template(struct arena *arena, const struct policy *policy, const char *path,
		      struct git_role role);
/* Adds a denial by that rule of the guard, whose entry is `what`. */
struct rule *git_refuse(struct arena *arena, struct git_judgement *judgement,
			const struct bound_rule *rule, const char *what);

/* For content.c: the judgement on a config file. */
struct git_judgement git_judge_config(struct arena *arena, const struct policy *policy,
				      const struct git_change *change);
/* Whether allowGitConfig or allowGitSettings lets it be set. */
bool git_setting_is_allowed(const struct ir *ir, const struct git_setting *setting);
/* Where a .git file in that folder points, or NULL if it is no pointer. */
const char *git_pointer_target(struct arena *arena, const struct place *place, const char *folder,
			       const char *text);
/* A work tree's .git folder, or where its .git file points; or NULL. */
const char *git_folder_of(struct arena *arena, const struct place *place, const char *tree);
/* Where its commondir file points, or else the folder itself. */
const char *git_common_folder(struct arena *arena, const struct place *place, const char *git_dir);

#endif
