#include "policy/environment.h"

#include <string.h>

#include "policy/keys.h"
#include "policy/pattern.h"
#include "policy/secret_variables.h"

/* A shorter key could be part of another variable by chance. */
enum { SHORTEST_SOUGHT_KEY = 12 };

static bool any_matches(const struct strings *patterns, const char *variable, bool fold_case)
{
	for (size_t i = 0; i < patterns->count; i++)
		if (pattern_matches_name(patterns->items[i], variable, strcspn(variable, "="),
					 fold_case))
			return true;
	return false;
}

bool environment_allows(const struct environment *rules, const char *name, bool fold_case)
{
	return any_matches(&rules->allow, name, fold_case);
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

const char *environment_value(char **envp, const char *name)
{
	size_t length = strlen(name);
	for (; *envp; envp++)
		if (!strncmp(*envp, name, length) && (*envp)[length] == '=' && (*envp)[length + 1])
			return *envp + length + 1;
	return NULL;
}

static const char *key_variable(struct arena *arena, const char *object)
{
	const char *name = member_value(arena, object, "variable");
	return name ? name : "";
}

bool environment_is_key(struct arena *arena, const struct environment *rules, const char *name)
{
	for (size_t i = 0; i < rules->credentials.count; i++)
		if (!strcmp(key_variable(arena, rules->credentials.items[i]), name))
			return true;
	return false;
}

/* Whether this NAME=value, which is one of `envp`, holds the key of a credential. */
static bool holds_key(struct arena *arena, const struct environment *rules, char **envp,
		      const char *variable, bool fold_case)
{
	for (size_t i = 0; i < rules->credentials.count; i++) {
		const char *name = key_variable(arena, rules->credentials.items[i]);
		const char *key = environment_value(envp, name), *value = strchr(variable, '=');
		if ((value && value[1] &&
		     same_name(arena_printf(arena, "%s=", name), variable, fold_case)) ||
		    (key && strlen(key) >= SHORTEST_SOUGHT_KEY && strstr(variable, key)))
			return true;
	}
	return false;
}

struct strings environment_erase_keys(struct arena *arena, const struct environment *rules,
				      char **envp)
{
	struct strings names = { 0 }, doomed = { 0 };
	for (char **at = envp; *at; at++)
		if (holds_key(arena, rules, envp, *at, false))
			strings_add(arena, &doomed, *at);
	for (char **at = envp; doomed.count && (*envp = *at); at++) {
		if (names.count == doomed.count || *at != doomed.items[names.count]) {
			envp++;
			continue;
		}
		strings_add(arena, &names, arena_strndup(arena, *at, strcspn(*at, "=")));
		memset(*at, 0, strlen(*at));
	}
	return names;
}

struct strings variables_join(struct arena *arena, struct strings stronger, struct strings weaker)
{
	struct strings all = { 0 };
	for (size_t i = 0; i < weaker.count; i++)
		if (!is_set(&stronger, weaker.items[i], false))
			strings_add(arena, &all, weaker.items[i]);
	strings_add_all(arena, &all, stronger);
	return all;
}

char **environment_apply(struct arena *arena, const struct environment *rules, char **envp,
			 const char *private_temp, bool fold_case)
{
	struct strings made = { 0 };
	strings_add_all(arena, &made, rules->set);
	/* What the policy sets is the user's choice, and stands. */
	if (private_temp && !is_set(&made, "TMPDIR=", fold_case))
		strings_add(arena, &made, arena_printf(arena, "TMPDIR=%s", private_temp));
	/* zsh ignores TMPDIR, and puts its here-documents in /tmp unless this says otherwise. */
	if (private_temp && !is_set(&made, "TMPPREFIX=", fold_case))
		strings_add(arena, &made, arena_printf(arena, "TMPPREFIX=%s/zsh", private_temp));

	struct strings result = { 0 };
	for (char **at = envp; *at; at++) {
		const char *passed = *at;
		bool allowed = environment_allows(rules, *at, fold_case);
		if (!allowed && any_matches(&rules->deny, *at, fold_case))
			continue;
		if (!allowed && rules->deny_secrets)
			passed = variable_without_secrets(arena, envp, *at);
		if (passed && !is_set(&made, *at, fold_case) &&
		    !holds_key(arena, rules, envp, *at, fold_case))
			strings_add(arena, &result, passed);
	}
	strings_add_all(arena, &result, made);
	strings_add(arena, &result, NULL);
	return (char **)result.items;
}
