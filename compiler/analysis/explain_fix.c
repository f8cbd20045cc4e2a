/* Edits a copy of the policy, one entry at a time, until the verdict on a path turns. */
#include "compiler/analysis/explain.h"

#include <string.h>

#include "policy/masks.h"
#include "policy/git/guard.h"
#include "policy/spelling.h"

enum { EDIT_LIMIT = 16 };

struct trial {
	const struct question *question;
	struct explanation *answer;
	struct ir ir;
	unsigned added; /* a bit for each kind, since adding one twice cannot help */
};

struct edit *suggest(const struct question *question, struct explanation *answer,
		     enum edit_action action, const char *key, const char *value)
{
	struct edit *edit = arena_push(question->arena, answer->edits, answer->edit_count);
	*edit = (struct edit){ .action = action, .key = key, .value = value };
	return edit;
}

static bool add_entry(struct trial *trial, enum rule_kind kind, const char *path)
{
	if (trial->added & (1U << kind))
		return false;
	trial->added |= 1U << kind;
	const char *entry =
		path_entry(trial->question->arena, &trial->question->policy->place, path);
	*arena_push(trial->question->arena, trial->ir.rules, trial->ir.rule_count) =
		(struct rule){ .kind = kind, .path = path + (*path == '/'), .text = entry };
	suggest(trial->question, trial->answer, EDIT_ADD, policy_keys[kind].name, entry);
	return true;
}

/* Only what the user wrote can go: not a mode's rule, a built-in one, or an earlier edit. */
static bool remove_entry(struct trial *trial, const struct bound_rule *bound)
{
	struct rule gone = *bound->source;
	if ((bound->role != ROLE_POLICY && bound->role != ROLE_LINK) || !gone.origin.source ||
	    rule_is_from_mode(bound) || rule_profile(&gone))
		return false;
	size_t kept = 0;
	for (size_t i = 0; i < trial->ir.rule_count; i++) {
		const struct rule *rule = &trial->ir.rules[i];
		if (rule->kind != gone.kind || strcmp(rule->text, gone.text) != 0)
			trial->ir.rules[kept++] = *rule;
	}
	trial->ir.rule_count = kept;
	suggest(trial->question, trial->answer, EDIT_REMOVE, policy_keys[gone.kind].name, gone.text)
		->origin = gone.origin;
	return true;
}

static bool turn_off(struct trial *trial, bool *setting, const char *key)
{
	if (!*setting)
		return false;
	*setting = false;
	suggest(trial->question, trial->answer, EDIT_SET, key, "false");
	return true;
}

static bool is_git_rule(const struct bound_rule *rule)
{
	return rule->source->origin.built_in &&
	       (rule_is_from_mode(rule) || !strcmp(rule->source->origin.source, ORIGIN_GUARD_GIT));
}

/* No key turns off the guard that a mode brings. */
static bool loosen_git(struct trial *trial, const struct bound_rule *rule)
{
	if (rule->source->is_git_unknown)
		return add_entry(trial, RULE_ALLOW_WRITE, trial->answer->path);
	if (!rule->source->is_git_config)
		return !rule_is_from_mode(rule) &&
		       turn_off(trial, &trial->ir.guard_git, "filesystem.guardGit");
	trial->ir.allow_git_config = true;
	suggest(trial->question, trial->answer, EDIT_SET, "filesystem.allowGitConfig", "true");
	return true;
}

/* An exception for the one path opens less than dropping the denial, so it is tried first. */
static bool loosen(struct trial *trial, const struct bound_rule *rule)
{
	const char *path = trial->answer->path;
	if (!rule)
		return add_entry(trial,
				 trial->question->operation == OP_WRITE ? RULE_ALLOW_WRITE
									: RULE_ALLOW_SOCKET,
				 path);
	if (rule->source->mask)
		return add_entry(trial, RULE_ALLOW_READ, rule->source->mask->path);
	if (is_git_rule(rule))
		return loosen_git(trial, rule);
	/* The path has this process's number in it, which no entry should. */
	if (path_within(path, "/proc") && rule->role == ROLE_POLICY && rule->pattern &&
	    !rule->source->pattern)
		return remove_entry(trial, rule);
	if (rule->role == ROLE_IN_USE)
		return add_entry(trial, RULE_ALLOW_WRITE, rule->path);
	if (rule->kind == RULE_DENY_SOCKET)
		return add_entry(trial, RULE_ALLOW_SOCKET, path);
	if ((rule->kind == RULE_DENY_READ || rule->kind == RULE_HIDE_CONTENT) &&
	    add_entry(trial, RULE_ALLOW_READ, path))
		return true;
	if (rule->kind == RULE_DENY_WRITE && rule->glob && !rule->source->guards_file &&
	    add_entry(trial, RULE_DENY_WRITE_EXCEPT, path))
		return true;
	if (rule->liftable && add_entry(trial, RULE_ALLOW_WRITE, path))
		return true;
	return remove_entry(trial, rule);
}

static bool tighten(struct trial *trial, const struct bound_rule *rule)
{
	const char *path = trial->answer->path;
	struct network *network = &trial->ir.network;
	if (trial->question->operation == OP_WRITE)
		return add_entry(trial, RULE_DENY_WRITE, path);
	if (trial->question->operation != OP_READ)
		return turn_off(trial, &network->allow_all, "network.allowNetwork") ||
		       turn_off(trial, &network->allow_all_unix_sockets,
				"network.allowAllUnixSockets") ||
		       (trial->question->operation == OP_BIND && !rule &&
			turn_off(trial, &network->allow_own_sockets, "network.allowOwnSockets")) ||
		       (rule && remove_entry(trial, rule));
	/* A denyRead entry would only tie with an allowRead entry for this very path, and lose. */
	if (rule && rule->kind == RULE_ALLOW_READ && !rule->glob && !strcmp(rule->path, path))
		return add_entry(trial, RULE_DENY_READ_ALWAYS, path);
	return add_entry(trial, RULE_DENY_READ, path) ||
	       add_entry(trial, RULE_DENY_READ_ALWAYS, path);
}

static const char *obstacle_of(const struct bound_rule *rule)
{
	if (rule && rule_is_from_mode(rule))
		return "the mode protects what makes git run code; use --allow-write . in its "
		       "place";
	if (rule && rule_profile(rule->source))
		return "the rule is a profile's; use an edited copy of what "
		       "'landstrip profile show' prints in its place";
	return "no edit can: the rule is built in";
}

void explain_path_fix(const struct question *question, struct explanation *answer)
{
	struct arena *arena = question->arena;
	const struct policy *original = question->policy;
	/* The bound IR holds the facts of the run already. */
	struct place place = original->place;
	place.run = (struct run_facts){ 0 };
	struct trial trial = { question, answer, *original->ir, 0 };
	/* No mask covers what is allowed, and the search for them is most of a large project's bind. */
	trial.ir.mask_secrets &= !answer->allowed;
	trial.ir.rules = NULL;
	trial.ir.rule_count = 0;
	for (size_t i = 0; i < original->ir->rule_count; i++)
		*arena_push(arena, trial.ir.rules, trial.ir.rule_count) = original->ir->rules[i];

	struct verdict verdict =
		policy_decide_here(arena, original, question->operation, answer->path);
	struct policy edited;
	struct failure ignored;
	while (answer->edit_count < EDIT_LIMIT &&
	       (answer->allowed ? tighten : loosen)(&trial, verdict.rule) &&
	       policy_bind(arena, &trial.ir, &place, &edited, &ignored)) {
		if (original->git_is_guarded)
			edited = policy_with_git_guard(arena, &edited);
		verdict = policy_decide_here(arena, &edited, question->operation, answer->path);
		if (verdict.allowed != answer->allowed)
			return;
	}
	answer->obstacle = answer->edit_count < EDIT_LIMIT ? obstacle_of(verdict.rule)
							   : "too many rules decide it to list";
	answer->edit_count = 0;
}
