/* Warnings about policies that are valid, but unlikely to do what their author meant. */
#include "compiler/analysis/lint.h"

#include <string.h>

#include "base/keyset.h"

/* These limits keep the time linear and the output readable for generated policies. */
enum { MOST_WARNINGS = 100, MOST_ROOTS = 32 };

void lint_warn(struct lint *lint, const char *format, ...)
{
	if (++lint->found > MOST_WARNINGS)
		return;
	va_list args;
	va_start(args, format);
	strings_add(lint->arena, lint->warnings, arena_vprintf(lint->arena, format, args));
	va_end(args);
}

static struct strings other_write_roots(const struct lint *lint)
{
	const struct policy *policy = lint->policy;
	struct strings roots = { 0 };
	for (size_t i = 0; i < policy->rule_count && roots.count < MOST_ROOTS; i++) {
		const struct bound_rule *rule = &policy->rules[i];
		if (rule->role == ROLE_POLICY && rule->kind == RULE_ALLOW_WRITE &&
		    rule->type != ENTRY_OTHER && !path_within(rule->path, policy->place.cwd) &&
		    !path_within(rule->path, "/dev"))
			strings_add(lint->arena, &roots, rule->path);
	}
	return roots;
}

static bool denies_at_any_depth(const struct bound_rule *rule)
{
	return (rule->kind == RULE_DENY_WRITE || rule->kind == RULE_DENY_WRITE_ALWAYS) &&
	       rule->role == ROLE_POLICY && rule->pattern && strncmp(rule->pattern, "**/", 3) == 0;
}

/* `globs` holds each such denial as its folder and pattern, joined. */
static bool has_twin(const struct lint *lint, const struct keyset *globs, const char *root,
		     const char *pattern)
{
	char *folder = arena_strdup(lint->arena, root);
	while (!keyset_has_text(globs, path_join(lint->arena, folder, pattern))) {
		char *slash = strrchr(folder, '/');
		if (!slash)
			return false;
		*slash = '\0';
	}
	return true;
}

static void lint_glob_extent(struct lint *lint)
{
	const struct policy *policy = lint->policy;
	const struct bound_rule *rule, *end = policy->rules + policy->rule_count;
	struct strings roots = other_write_roots(lint);
	struct keyset globs = { .arena = lint->arena }, seen = { .arena = lint->arena };
	for (rule = policy->rules; rule < end; rule++)
		if (denies_at_any_depth(rule))
			keyset_add_text(&globs, path_join(lint->arena, rule->path, rule->pattern));
	for (rule = policy->rules; rule < end; rule++) {
		if (!denies_at_any_depth(rule) || rule->source->anchor != ANCHOR_CWD ||
		    rule->source->path[0] || rule_profile(rule->source))
			continue;
		size_t i = 0;
		while (i < roots.count && has_twin(lint, &globs, roots.items[i], rule->pattern))
			i++;
		if (i < roots.count && keyset_add_text(&seen, rule_text(lint->arena, rule)))
			lint_warn(lint,
				  "%s covers only the starting directory, not the write root %s; "
				  "write /%s to cover every folder",
				  rule_text(lint->arena, rule), roots.items[i], rule->pattern);
	}
}

/* A folder such as app/[id] is matched by its own entry, but not by a glob that goes through it. */
static bool misses_bracket_folder(const struct lint *lint, const struct bound_rule *rule)
{
	const struct place *place = &lint->policy->place;
	if (!place->look || !rule->pattern || !strpbrk(rule->pattern, "*?"))
		return false;
	const char *name = arena_strndup(lint->arena, rule->pattern, strcspn(rule->pattern, "/"));
	return !strpbrk(name, "*?") &&
	       place->look(lint->arena, path_join(lint->arena, rule->path, name)).type !=
		       ENTRY_MISSING;
}

static const char *spelling_trouble(const struct lint *lint, const struct bound_rule *rule)
{
	const char *text = rule->source->text;
	if (rule->type != ENTRY_MISSING && !rule->pattern)
		return NULL;
	if (text[0] == '!')
		return "starts with !, which negates nothing; use allowRead or denyWriteExcept";
	if (text[0] == '#' && text[1] == ' ')
		return "is read as a path, not as a comment; move it out of the string";
	if (text[0] == '"' || text[0] == '\'' || strncmp(text, "- ", 2) == 0)
		return "starts with a quote or a dash, which is part of the name; remove it";
	if (text[0] == ' ' || (text[0] && text[strlen(text) - 1] == ' '))
		return "starts or ends with a space, which is part of the name; remove it";
	if (!lint->policy->place.windows && strchr(text, '\\'))
		return "has a backslash, which here is part of a name; separate names with /, and "
		       "write [*] for a plain *";
	if (rule->glob && strchr(text, '{') && strstr(strchr(text, '{'), ", "))
		return "has a space after a comma, which is part of the alternative; remove it";
	if (misses_bracket_folder(lint, rule))
		return "reads the brackets in a folder's name as a class; write [[] for its [";
	return NULL;
}

static void lint_spellings(struct lint *lint)
{
	/* Several rules come from one entry, which should be named once. */
	struct keyset seen = { .arena = lint->arena };
	for (size_t i = 0; i < lint->policy->rule_count; i++) {
		const struct bound_rule *rule = &lint->policy->rules[i];
		const char *trouble =
			rule->role == ROLE_POLICY ? spelling_trouble(lint, rule) : NULL;
		if (trouble && keyset_add_text(&seen, rule_text(lint->arena, rule)))
			lint_warn(lint, "%s %s", rule_text(lint->arena, rule), trouble);
	}
}

/* Whether an entry of `denied` has this host, or a wildcard over it, with `port` or with none. */
static bool domain_is_denied(const struct lint *lint, const struct keyset *denied,
			     const char *entry)
{
	const char *colon = strrchr(entry, ':');
	const char *port = colon && !strchr(colon, ']') ? colon : entry + strlen(entry);
	const char *host = arena_strndup(lint->arena, entry, (size_t)(port - entry));
	for (const char *candidate = host, *rest = host;;) {
		if (keyset_has_text(denied, candidate) ||
		    keyset_has_text(denied, arena_printf(lint->arena, "%s%s", candidate, port)))
			return true;
		if (!rest)
			return false;
		rest = strchr(rest + 1, '.');
		candidate = arena_printf(lint->arena, "*%s", rest ? rest : "");
	}
}

static void lint_domains(struct lint *lint, const struct network *network)
{
	if (network->allowed_domains.count + network->denied_domains.count == 0)
		return;
	const char *key = network->allowed_domains.count ? "allowedDomains" : "deniedDomains";
	if (network->allow_all)
		lint_warn(lint,
			  "network.%s has no effect, since allowNetwork lets a command go round "
			  "any proxy; remove one of the two",
			  key);
	else if (!network->http_proxy_port && !network->socks_proxy_port)
		lint_warn(lint,
			  "network.%s is used only by the proxy, and the policy opens no proxy "
			  "port; pass --proxy to `landstrip run`",
			  key);

	struct keyset denied = { .arena = lint->arena };
	for (size_t i = 0; i < network->denied_domains.count; i++)
		keyset_add_text(&denied, network->denied_domains.items[i]);
	for (size_t i = 0; denied.count && i < network->allowed_domains.count; i++)
		if (domain_is_denied(lint, &denied, network->allowed_domains.items[i]))
			lint_warn(lint,
				  "allowedDomains %s has no effect, since deniedDomains covers it "
				  "and wins; remove one of the two",
				  network->allowed_domains.items[i]);
}

void lint_policy(struct arena *arena, const struct policy *policy, struct strings *warnings)
{
	struct lint lint = { .arena = arena, .policy = policy, .warnings = warnings };
	const struct environment *environment = &policy->ir->environment;
	lint_later_code(&lint);
	lint_glob_extent(&lint);
	lint_spellings(&lint);
	lint_domains(&lint, &policy->ir->network);
	if (environment->allow.count && !environment->deny.count)
		lint_warn(&lint, "environment.allow has no effect, since it only makes exceptions "
				 "to environment.deny; add \"deny\": [\"*\"] to drop the rest");
	lint_idle_rules(&lint);
	if (lint.found > MOST_WARNINGS)
		strings_add(
			arena, warnings,
			arena_printf(arena, "and %zu more warnings", lint.found - MOST_WARNINGS));
}
