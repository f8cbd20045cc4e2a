/* Whether new content for one of git's files could make git run code. */
#ifndef LANDSTRIP_POLICY_GIT_CONTENT_H
#define LANDSTRIP_POLICY_GIT_CONTENT_H

#include "policy/git/guard.h"

struct git_change {
	const char *path; /* real */
	struct git_role role;
	struct bytes before, after; /* a NUL follows each */
};

struct git_judgement {
	const struct bound_rule *denial; /* names the setting or the fault; NULL if harmless */
	struct bytes content;            /* what to install */
	/* A real path that the content names, which must not come to lead elsewhere; or NULL. */
	const char *relies_on;
};

struct git_judgement git_judge(struct arena *arena, const struct policy *policy,
			       const struct git_change *change);
/* Whether the user's own templates, which git copies to a new repository, have this file. */
bool git_has_template(struct arena *arena, const struct policy *policy, const char *path,
		      struct git_role role);
/* A denial by the guard, whose entry is `what`. */
const struct bound_rule *git_cite(struct arena *arena, const struct bound_rule *rule,
				  const char *what);

/* For content.c: the judgement on a config file. */
struct git_judgement git_judge_config(struct arena *arena, const struct policy *policy,
				      const struct git_change *change);
/* Where a .git file in that folder points, or NULL if it is no pointer. */
const char *git_pointer_target(struct arena *arena, const struct place *place, const char *folder,
			       const char *text);

#endif
