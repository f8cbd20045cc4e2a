/*
 * What stands in the loader for the parts of binding and deciding that only landstrip links.
 * plain.c hands over every launch that needs one, so each is either never reached or has no say.
 */
#include "policy/git/survey.h"
#include "policy/guarded.h"
#include "policy/masks.h"
#include "policy/private_home.h"
#include "policy/secret_variables.h"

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

bool private_home_locate(struct arena *arena, const struct ir *ir, struct place *place,
			 struct failure *failure)
{
	(void)arena, (void)ir, (void)place;
	return fail_setup(failure, "loader", "the private home is not linked");
}

size_t private_home_denials(struct arena *arena, const struct place *place, struct rule **rules)
{
	(void)arena, (void)place, (void)rules;
	return 0;
}

void bind_private_home(struct arena *arena, struct policy *policy)
{
	(void)arena, (void)policy;
}

void private_home_environment(struct arena *arena, const struct policy *policy, char **envp,
			      struct environment *rules)
{
	(void)arena, (void)policy, (void)envp, (void)rules;
}

void bind_guarded_files(struct arena *arena, struct policy *policy)
{
	(void)arena, (void)policy;
}

const struct bound_rule *guarded_denial(const struct policy *policy, const char *path)
{
	(void)policy, (void)path;
	return NULL;
}

const struct bound_rule *guarded_beneath(const struct policy *policy, const char *path)
{
	return guarded_denial(policy, path);
}

bool guarded_leads_to_free(const struct policy *policy, const struct bound_rule *rule,
			   const char *path)
{
	(void)policy, (void)rule, (void)path;
	return false;
}

void bind_masks(struct arena *arena, struct policy *policy)
{
	(void)arena, (void)policy;
}

const char *variable_without_secrets(struct arena *arena, char **envp, const char *variable)
{
	(void)arena, (void)envp, (void)variable;
	return NULL;
}
