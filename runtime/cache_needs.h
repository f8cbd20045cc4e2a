/* What a project's cache still lacks for a launch. These only look; project/cache.h supplies it. */
#ifndef LANDSTRIP_RUNTIME_CACHE_NEEDS_H
#define LANDSTRIP_RUNTIME_CACHE_NEEDS_H

#include "policy/policy.h"

/* An entry of filesystem.seedCache that is not as it should be. All paths are real. */
struct seed {
	const struct policy *policy;
	const char *cache, *to;
	const char *from; /* NULL if `to` is a link to what the command may not read, and must go */
	struct strings link, copy, skip;
};

/* The cache's real path if the policy writes there and it is missing; otherwise NULL. */
const char *cache_missing(struct arena *arena, const struct policy *policy);
/* Finds the next such entry from position *next, which starts at 0, and moves that past it. */
bool cache_next_seed(struct arena *arena, const struct policy *policy, size_t *next,
		     struct seed *seed);
bool seed_matches(struct strings patterns, const char *path);

#endif
