#include "policy/environment.h"

#include <string.h>

#include "policy/pattern.h"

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

char **environment_apply(struct arena *arena, const struct environment *rules, char **envp,
			 const char *private_temp, bool fold_case)
{
	struct strings made = { 0 };
	for (size_t i = 0; i < rules->set.count; i++)
		strings_add(arena, &made, rules->set.items[i]);
	/* What the policy sets is the user's choice, and stands. */
	if (private_temp && !is_set(&made, "TMPDIR=", fold_case))
		strings_add(arena, &made, arena_printf(arena, "TMPDIR=%s", private_temp));
	/* zsh ignores TMPDIR, and puts its here-documents in /tmp unless this says otherwise. */
	if (private_temp && !is_set(&made, "TMPPREFIX=", fold_case))
		strings_add(arena, &made, arena_printf(arena, "TMPPREFIX=%s/zsh", private_temp));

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
