#include "runtime/project.h"

#include <string.h>

#include "base/files.h"

static bool lacks_cache(const struct policy *policy)
{
	for (size_t i = 0; i < policy->rule_count; i++) {
		const struct bound_rule *rule = &policy->rules[i];
		if (rule->kind == RULE_ALLOW_WRITE && rule->source->anchor == ANCHOR_CACHE &&
		    rule->type == ENTRY_MISSING)
			return true;
	}
	return false;
}

static bool make_cache(struct arena *arena, const struct place *place, struct failure *failure)
{
	struct bytes start = { (const unsigned char *)place->cwd, strlen(place->cwd) };
	int parent = (int)(strrchr(place->cache, '/') - place->cache);
	return folder_make_private(arena, place->cache, failure) &&
	       file_replace(arena, arena_printf(arena, "%.*s/" PROJECT_NOTE, parent, place->cache),
			    start, failure);
}

bool project_bind(struct arena *arena, const struct ir *ir, const struct place *place,
		  struct policy *policy, struct failure *failure)
{
	if (!policy_bind(arena, ir, place, policy, failure))
		return false;
	return !lacks_cache(policy) || (make_cache(arena, &policy->place, failure) &&
					policy_bind(arena, ir, place, policy, failure));
}
