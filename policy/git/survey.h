/* What binding adds for the guard of git, from the repositories and settings that it finds. */
#ifndef LANDSTRIP_POLICY_GIT_SURVEY_H
#define LANDSTRIP_POLICY_GIT_SURVEY_H

#include "policy/git/guard.h"
#include "policy/git/settings.h"

struct git_survey {
	/* Given. */
	struct arena *arena;
	const struct policy *policy; /* bound as far as its own rules go */

	/* Found. */
	struct rule *rules;
	size_t count;
	struct git_guard *guard;
	struct strings warnings;

	/* Shared by the parts of the survey. */
	const char *origin;
	struct git_settings user;
	const char *granted;    /* the repository of the starting directory, if it lies elsewhere */
	const char *unreadable; /* the first thing that could not be looked at, with `error` */
	int error;
};

/*
 * Finds denials for what makes git run code, and grants for the repository that the starting
 * directory belongs to. Fails if a repository cannot be read, since it might name more to deny.
 */
bool git_survey(struct git_survey *survey, struct failure *failure);

#endif
