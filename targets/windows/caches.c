/*
 * A profile lets its tools read the user's caches, so that the project's can start from them. That
 * does not happen on Windows, where a grant would only cost two changes for each cached file.
 */
#include "policy/parameters.h"
#include "targets/windows/path.h"
#include "targets/windows/plan.h"

static bool overlap(const char *a, const char *b)
{
	return winpath_within(a, b) || winpath_within(b, a);
}

static bool is_profile_read(const struct bound_rule *rule)
{
	return rule->kind == RULE_ALLOW_READ && rule_profile(rule->source);
}

/* A folder on PATH may hold a cache, as pnpm's holds its store. */
static bool asks_for(const struct bound_rule *rule, const char *cache)
{
	if (is_profile_read(rule))
		return rule->source->anchor == ANCHOR_PATH && winpath_within(rule->path, cache);
	return (rule->kind == RULE_ALLOW_READ || rule->kind == RULE_ALLOW_WRITE) &&
	       overlap(rule->path, cache);
}

static const char *unused_cache(struct arena *arena, const struct policy *policy, const char *from)
{
	const char *path = parameters_fill(arena, policy, from);
	path = winpath_from_native(arena, path ? path : "");
	path = winpath_has_drive(path) ? place_resolve(arena, &policy->place, path) : NULL;
	if (!path || (policy->place.look && policy->place.look(arena, path).type != ENTRY_FOLDER))
		return NULL;
	for (size_t i = 0; i < policy->rule_count; i++)
		if (asks_for(&policy->rules[i], path))
			return NULL;
	return path;
}

struct strings unused_caches(struct arena *arena, const struct policy *policy)
{
	struct strings caches = { 0 }, seeds = policy->ir->cache_seeds;
	for (size_t i = 0; i < seeds.count; i++) {
		struct strings sources = member_values(arena, seeds.items[i], "from");
		for (size_t j = 0; j < sources.count; j++) {
			const char *cache = unused_cache(arena, policy, sources.items[j]);
			if (cache)
				strings_add(arena, &caches, cache);
		}
	}
	return caches;
}

bool rule_opens_cache(const struct bound_rule *rule, struct strings caches)
{
	for (size_t i = 0; i < caches.count; i++)
		if (is_profile_read(rule) && rule->source->anchor != ANCHOR_PATH &&
		    overlap(rule->path, caches.items[i]))
			return true;
	return false;
}
