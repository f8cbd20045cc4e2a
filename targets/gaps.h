/* What a plan leaves unenforced, and whether a launch goes on without it. */
#ifndef LANDSTRIP_TARGETS_GAPS_H
#define LANDSTRIP_TARGETS_GAPS_H

#include "base/run_options.h"

/* Something that the policy asks for and the system will not enforce. */
struct gap {
	const char *text;
	bool accepted; /* a limit that the manual lists, which only `strict` refuses */
	bool told;     /* and one that each launch names, since a rule means less than it says */
	bool opens;    /* a denial is lost, which no fallback accepts; only mounts set this */
};

struct gaps {
	struct gap *items;
	size_t count;
};

void gaps_add(struct arena *arena, struct gaps *gaps, bool accepted, const char *text);
/* Adds one that is accepted and told. */
void gaps_tell(struct arena *arena, struct gaps *gaps, const char *text);
/* Refuses what the mode refuses, and names on stderr the gaps that are told, or all under best-effort. */
bool gaps_check(const struct gaps *gaps, enum enforcement_mode mode, const char *mechanism,
		struct failure *failure);

#endif
