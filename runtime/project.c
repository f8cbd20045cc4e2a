#include "runtime/project.h"

#include <string.h>

/* Its real path, or NULL. An entry that binding has stopped at a symlink gets none made. */
static const char *missing_cache(struct arena *arena, const struct policy *policy)
{
	for (size_t i = 0; i < policy->rule_count; i++) {
		const struct bound_rule *rule = &policy->rules[i];
		if (rule->kind != RULE_ALLOW_WRITE || rule->source->anchor != ANCHOR_CACHE ||
		    rule->type != ENTRY_MISSING)
			continue;
		const char *cache = place_resolve(arena, &policy->place, policy->place.cache);
		const char *rest = rule->source->path;
		if (cache && !strcmp(rule->path, *rest ? path_join(arena, cache, rest) : cache))
			return cache;
	}
	return NULL;
}

bool project_bind(struct arena *arena, const struct ir *ir, const struct place *place,
		  struct policy *policy, struct failure *failure)
{
	if (!policy_bind(arena, ir, place, policy, failure))
		return false;
	const char *cache = missing_cache(arena, policy);
	return !cache || (system_make_cache(arena, cache, policy->place.cwd, failure) &&
			  policy_bind(arena, ir, place, policy, failure));
}
