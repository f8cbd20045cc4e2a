/* A few names that stand for all names, as far as some patterns can tell them apart. */
#ifndef LANDSTRIP_SAMPLES_H
#define LANDSTRIP_SAMPLES_H

#include "base/keyset.h"
#include "policy/spelling.h"

struct sample_pattern {
	const char *text; /* one name of a pattern */
	size_t group; /* which patterns of a group match makes no difference, only whether any does */
};

struct sampling {
	struct sample_pattern *patterns;
	size_t pattern_count;
	const struct keyset
		*taken; /* names that mean something themselves, as fold_name has them */
	char separator; /* is in no name */
	bool fold_case;
};

/*
 * Finds a short name, not a taken one, for each combination of groups that such a name can match.
 * Taken names met on the way are listed too, so a combination with only those has them all.
 * There can be exponentially many: false if the search was cut short. It uses up the patterns.
 */
bool samples_find(struct arena *arena, struct sampling sampling, struct strings *names);

#endif
