/*
 * What stands in the loader for the parts of binding and deciding that only landstrip links.
 * plain.c hands over every launch that needs one, so each is either never reached or has no say.
 */
#include "policy/git/survey.h"

bool git_survey(struct git_survey *survey, struct failure *failure)
{
	(void)survey;
	return fail_setup(failure, "loader", "the guard of git is not linked");
}

const struct bound_rule *git_denial(const struct policy *policy, enum operation operation,
				    const char *path)
{
	(void)policy, (void)operation, (void)path;
	return NULL;
}

struct policy policy_with_git_guard(struct arena *arena, const struct policy *policy)
{
	(void)arena;
	return *policy;
}
