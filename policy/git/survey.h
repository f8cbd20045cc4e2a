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

/* For the parts of the survey. Paths are absolute. */
struct rule *survey_add(struct git_survey *survey, enum rule_kind kind, const char *path);
void survey_deny_if_writable(struct git_survey *survey, const char *path);
/* The real paths of a folder's entries of one type. */
struct strings survey_list(struct git_survey *survey, const char *folder, enum entry_type type);
struct git_settings survey_settings(struct git_survey *survey, const char *path);
/* Denies the hooks that these settings name for this work tree, and the files that hold them. */
void survey_protect_settings(struct git_survey *survey, const struct git_settings *settings,
			     const char *tree);
void survey_protect_linked_hooks(struct git_survey *survey, const char *hooks);
/* Reads the user's settings, protects them, and keeps them readable under workspace-only. */
void survey_user(struct git_survey *survey, bool in_work_tree);

#endif
