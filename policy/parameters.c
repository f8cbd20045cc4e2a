#include "policy/parameters.h"

#include <string.h>

#include "base/sha256.h"
#include "base/text.h"
#include "policy/environment.h"
#include "policy/indirect.h"
#include "policy/private_home.h"

#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"

/* Enough that nobody can choose a folder name that shares another project's cache. */
enum { CACHE_NAME_BYTES = 12 };

static const char *after(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) ? NULL : text + strlen(prefix);
}

struct parameter parameter_at(struct arena *arena, const char *text)
{
	static const char *const names[] = {
		[ANCHOR_CWD] = "${start}",           [ANCHOR_HOME] = "${home}",
		[ANCHOR_CACHE] = "${cache}",         [ANCHOR_PATH] = "${path}",
		[ANCHOR_PRIVATE] = "${privateHome}", [ANCHOR_TEMP] = "${temp}",
		[ANCHOR_PROJECT] = "${project}"
	};
	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (names[i] && after(text, names[i]))
			return (struct parameter){ (enum anchor)i, NULL, after(text, names[i]) };
	const char *name = after(text, "${env:");
	size_t length = name ? strspn(name, NAME_CHARACTERS) : 0;
	if (!length || name[length] != '}')
		return (struct parameter){ 0 };
	return (struct parameter){ ANCHOR_VARIABLE, arena_strndup(arena, name, length),
				   name + length + 1 };
}

static const char *variable(struct arena *arena, const struct place *place, const char *name)
{
	const char *value = place->variable ? place->variable(arena, name) : NULL;
	return value ? value : "";
}

/* NULL unless it is absolute, since a relative one means another place to each process. */
static const char *as_path(struct arena *arena, const struct place *place, const char *text)
{
	char *path = arena_strdup(arena, text);
	for (char *at = path; place->windows && (at = strchr(at, '\\'));)
		*at = '/';
	return place_is_absolute(place, path) ? path : NULL;
}

const char *place_cache(struct arena *arena, const struct place *place)
{
	const char *caches = as_path(arena, place, variable(arena, place, "XDG_CACHE_HOME"));
	if (!caches && place->home)
		caches = path_join(arena, place->home, ".cache");
	if (!caches)
		return NULL;
	return arena_printf(arena, "%s/%s/cache", path_join(arena, caches, "landstrip/projects"),
			    sha256_hex(arena, place->cwd, strlen(place->cwd), CACHE_NAME_BYTES));
}

/* With home or / on PATH, a rule that was meant for a tool's folder would open everything. */
static bool opens_home(struct arena *arena, const struct place *place, const struct rule *rule,
		       const char *path)
{
	if (rule_is_denial(rule->kind))
		return false;
	const char *real = place_resolve(arena, place, path);
	return !real || !strcmp(real, "/") || (place->home && path_within(place->home, real));
}

struct strings parameter_paths(struct arena *arena, const struct place *place,
			       const struct rule *rule)
{
	struct strings bases = { 0 }, paths = { 0 };
	const char *rest = rule->path;
	if (rule->anchor == ANCHOR_PATH) {
		bases = text_split(arena, variable(arena, place, "PATH"),
				   place->windows ? ";" : ":");
		for (size_t i = 0; i < bases.count; i++)
			bases.items[i] = as_path(arena, place, bases.items[i]);
	} else if (rule->anchor != ANCHOR_VARIABLE) {
		/* The private home is granted whole, and no grant may follow a link in it. */
		if (!place->private_home || rule_is_denial(rule->kind))
			strings_add(arena, &bases,
				    rule->anchor == ANCHOR_CACHE ? place->cache
								 : place->private_home);
	} else {
		const char *name = arena_strndup(arena, rest, strcspn(rest, "/"));
		const char *value = variable(arena, place, name),
			   *separator = place->windows ? ";" : ":";
		/* It may be a list, as KUBECONFIG is, and a denial covers each reading of it. */
		if (rule_is_denial(rule->kind) && strpbrk(value, separator))
			bases = text_split(arena, value, separator);
		strings_add(arena, &bases, value);
		for (size_t i = 0; i < bases.count; i++)
			bases.items[i] = as_path(arena, place, bases.items[i]);
		rest += strlen(name);
	}
	for (size_t i = 0; i < bases.count; i++) {
		const char *path = bases.items[i] ? path_join(arena, bases.items[i], rest) : NULL;
		if (path && !opens_home(arena, place, rule, path))
			strings_add(arena, &paths, path);
	}
	return paths;
}

/* A variable that the policy withholds must not come back inside another. */
static const char *passed_variable(struct arena *arena, const struct policy *policy,
				   const char *name)
{
	const struct environment *all = &policy->ir->environment;
	struct environment filter = { .deny = all->deny,
				      .allow = all->allow,
				      .deny_secrets = all->deny_secrets };
	char *given[] = { arena_printf(arena, "%s=%s", name, variable(arena, &policy->place, name)),
			  NULL };
	const char *passed = *environment_apply(arena, &filter, given, NULL, policy->place.windows);
	return passed ? passed + strlen(name) + 1 : "";
}

static const char *value_of(struct arena *arena, const struct policy *policy,
			    struct parameter parameter)
{
	const struct place *place = &policy->place;
	switch (parameter.anchor) {
	case ANCHOR_CWD:
		return place->cwd;
	case ANCHOR_PROJECT:
		return project_top(arena, place);
	case ANCHOR_HOME:
		return place->home;
	case ANCHOR_CACHE:
		return place->cache;
	case ANCHOR_PRIVATE:
		return place->private_home;
	case ANCHOR_TEMP:
		return place->temp_name ? place->temp_name : place->private_temp;
	default:
		return passed_variable(arena, policy,
				       parameter.variable ? parameter.variable : "PATH");
	}
}

const char *parameters_fill(struct arena *arena, const struct policy *policy, const char *text)
{
	struct text out = { .arena = arena };
	while (*text) {
		struct parameter parameter = parameter_at(arena, text);
		if (!parameter.rest) {
			text_add_bytes(&out, text++, 1);
			continue;
		}
		const char *value = value_of(arena, policy, parameter);
		if (!value)
			return NULL;
		text_add(&out, value);
		text = parameter.rest;
	}
	return text_string(&out);
}

struct environment environment_bound(struct arena *arena, const struct policy *policy, char **envp)
{
	struct environment bound = policy->ir->environment;
	struct strings filled = { 0 };
	for (size_t i = 0; i < bound.set_expanded.count; i++) {
		const char *entry = parameters_fill(arena, policy, bound.set_expanded.items[i]);
		if (entry)
			strings_add(arena, &filled, entry);
	}
	bound.set = variables_join(arena, bound.set, filled);
	/* To these lists of options the proxy only adds. */
	struct strings added = policy->place.run.proxy_variables;
	for (size_t i = 0; i < added.count * filled.count; i++) {
		const char *entry = filled.items[i / added.count],
			   *more = added.items[i % added.count];
		size_t length = strcspn(entry, "=") + 1;
		if (strncmp(entry, more, length) != 0 ||
		    !words_match("GIT_CONFIG_PARAMETERS= JAVA_TOOL_OPTIONS=", entry,
				 text_starts_with))
			continue;
		entry = arena_printf(arena, "%s %s", entry, more + length);
		bound.set = variables_join(arena, (struct strings){ &entry, 1 }, bound.set);
	}
	if (policy->place.private_home)
		private_home_environment(arena, policy, envp, &bound);
	return bound;
}
