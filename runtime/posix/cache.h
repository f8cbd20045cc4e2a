/* The project's cache: the folder that ${cache} names, and what filesystem.seedCache puts in it. */
#ifndef LANDSTRIP_RUNTIME_POSIX_CACHE_H
#define LANDSTRIP_RUNTIME_POSIX_CACHE_H

#include "policy/policy.h"

/* Seeds what the cache lacks. A seed only saves a download, so one that fails is left out. */
void cache_seed(struct arena *arena, const struct policy *policy);

#endif
