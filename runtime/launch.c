/* The steps of a launch that are the same on every system. */
#include "runtime/launch.h"

#include <stdio.h>
#include <string.h>

#include "policy/pattern.h"

void gaps_add(struct arena *arena, struct gaps *gaps, bool accepted, const char *text)
{
	*arena_push(arena, gaps->items, gaps->count) = (struct gap){ text, accepted };
}

void launch_warn(const char *message)
{
	struct arena arena = { 0 };
	struct text line = { .arena = &arena };
	text_add(&line, "landstrip: warning: ");
	text_add_visible(&line, message);
	text_add(&line, "\n");
	fputs(line.data, stderr);
	arena_free(&arena);
}

bool gaps_check(const struct gaps *gaps, enum enforcement_mode mode, const char *mechanism,
		struct failure *failure)
{
	for (size_t i = 0; i < gaps->count; i++) {
		const struct gap *gap = &gaps->items[i];
		if (mode == ENFORCE_BEST_EFFORT)
			launch_warn(gap->text);
		else if (mode == ENFORCE_STRICT || !gap->accepted)
			return fail_setup(failure, mechanism,
					  "%s; to run without that, use --enforcement %s",
					  gap->text, gap->accepted ? "default" : "best-effort");
	}
	return true;
}

static bool any_matches(const struct strings *patterns, const char *variable, bool fold_case)
{
	for (size_t i = 0; i < patterns->count; i++)
		if (pattern_matches_name(patterns->items[i], variable, strcspn(variable, "="),
					 fold_case))
			return true;
	return false;
}

static bool same_name(const char *a, const char *b, bool fold_case)
{
	for (; *a && *a != '='; a++, b++)
		if (*a != *b &&
		    !(fold_case && fold_ascii((unsigned char)*a) == fold_ascii((unsigned char)*b)))
			return false;
	return *b == *a;
}

static bool is_set(const struct strings *set, const char *variable, bool fold_case)
{
	for (size_t i = 0; i < set->count; i++)
		if (same_name(set->items[i], variable, fold_case))
			return true;
	return false;
}

char **launch_environment(struct arena *arena, const struct environment *rules, char **envp,
			  const char *private_temp, bool fold_case)
{
	struct strings made = { 0 };
	for (size_t i = 0; i < rules->set.count; i++)
		strings_add(arena, &made, rules->set.items[i]);
	/* A TMPDIR that the policy sets is the user's choice, and stands. */
	if (private_temp && !is_set(&made, "TMPDIR=", fold_case))
		strings_add(arena, &made, arena_printf(arena, "TMPDIR=%s", private_temp));

	struct strings result = { 0 };
	for (; *envp; envp++) {
		bool dropped = any_matches(&rules->deny, *envp, fold_case) &&
			       !any_matches(&rules->allow, *envp, fold_case);
		if (!dropped && !is_set(&made, *envp, fold_case))
			strings_add(arena, &result, *envp);
	}
	for (size_t i = 0; i < made.count; i++)
		strings_add(arena, &result, made.items[i]);
	strings_add(arena, &result, NULL);
	return (char **)result.items;
}

bool launch_wants_temp(const struct policy *policy, const char *temp)
{
	if (!policy->ir->private_temp || !ir_has_rule(policy->ir, RULE_ALLOW_WRITE))
		return false;
	/* Where a deny rule covers the temp folder, a private one there would be denied too. */
	struct verdict verdict = policy_decide(policy, OP_ALTER, temp);
	return !verdict.allowed && !verdict.rule;
}
