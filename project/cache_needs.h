/* What a project's cache needs for a launch. These only look; project/cache.h supplies it. */
#ifndef LANDSTRIP_PROJECT_CACHE_NEEDS_H
#define LANDSTRIP_PROJECT_CACHE_NEEDS_H

#include "broker/seeds.h"

/* The cache's real path if the policy writes there and it is missing; otherwise NULL. */
const char *cache_missing(struct arena *arena, const struct policy *policy);
/* Fills in the policy's seeds. They fold only if a supervisor will serve the run. */
void cache_find_seeds(struct arena *arena, struct policy *policy, bool folds);

#endif
