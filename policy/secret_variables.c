#include "policy/secret_variables.h"

#include <string.h>

#include "base/text.h"
#include "grammar/secret_scan.h"
#include "policy/environment.h"
#include "policy/secret.h"

const char *variable_without_secrets(struct arena *arena, char **envp, const char *variable)
{
	static const char git_value[] = "GIT_CONFIG_VALUE_", git_key[] = "GIT_CONFIG_KEY_";
	size_t length = strcspn(variable, "=");
	const char *name = arena_strndup(arena, variable, length);
	if (!variable[length])
		return variable;
	/* Git's settings come as pairs of variables, and it stops if one of them is missing. */
	bool for_git = text_starts_with(name, "GIT_CONFIG_");
	if (text_starts_with(name, git_value))
		name = environment_value(
			envp, arena_printf(arena, "%s%s", git_key, name + strlen(git_value)));
	if (!name || text_starts_with(name, git_key))
		name = "";
	char *masked = arena_strdup(arena, variable), *value = masked + length + 1;
	struct secret_spans spans = secrets_of_value(arena, name, value);
	/* A tool that finds no token goes on without one, where a false one would make it fail. */
	if (spans.count && !for_git &&
	    (value + spans.items[0].start == scan_secret_label(value) ||
	     text_starts_with(value, "-----BEGIN ")))
		return NULL;
	for (size_t i = 0; i < spans.count; i++)
		secret_overwrite(arena, spans.items[i], value);
	return spans.count ? masked : variable;
}

/* Binding needs the path that such a variable holds. */
static bool is_parameter(const struct ir *ir, const char *variable)
{
	size_t length = strcspn(variable, "=");
	for (const struct rule *rule = ir->rules; rule < ir->rules + ir->rule_count; rule++)
		if (rule->anchor == ANCHOR_VARIABLE && strcspn(rule->path, "/") == length &&
		    !strncmp(rule->path, variable, length))
			return true;
	return false;
}

void variables_erase_secrets(struct arena *arena, const struct ir *ir, char **envp)
{
	const struct environment *rules = &ir->environment;
	struct strings passed = { 0 };
	if (!rules->deny_secrets)
		return;
	for (char **at = envp; *at; at++)
		strings_add(arena, &passed,
			    environment_allows(rules, *at, false) || is_parameter(ir, *at)
				    ? *at
				    : variable_without_secrets(arena, envp, *at));
	char **kept = envp;
	for (size_t i = 0; i < passed.count && envp[i]; i++) {
		if (!passed.items[i])
			memset(envp[i], 0, strlen(envp[i]));
		else
			*kept++ = memmove(envp[i], passed.items[i], strlen(envp[i]));
	}
	*kept = NULL;
}
