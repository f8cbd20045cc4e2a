/* Two policies side by side, and what has been found to differ. */
#ifndef LANDSTRIP_DIFF_H
#define LANDSTRIP_DIFF_H

#include "policy/decide.h"

enum side { OLD, NEW, SIDES };

struct change {
	const char *operation;
	const char *witness; /* a path, an address or a name; NULL for a suspected change */
	const char *access[SIDES];
	const struct bound_rule *rule[SIDES]; /* that decided, or NULL */
};

struct changes {
	struct change *items;
	size_t count;
};

struct comparison {
	struct arena *arena;
	struct policy policy[SIDES];
	struct changes widened, narrowed;
};

void diff_note(struct comparison *comparison, bool widened, struct change change);
/* What cannot be proved counts as widened. */
void diff_note_unproved(struct comparison *comparison, const char *operation);

/* Reading, writing and Unix sockets. */
void diff_paths(struct comparison *comparison);
/* Addresses, domains, the environment and the private temp folder. */
void diff_settings(struct comparison *comparison);
/* Every key that those two do not ask about, by its value and the direction that tightens it. */
void diff_keys(struct comparison *comparison);

#endif
