/* Tells the chosen runs' changes from somebody else's, by the outcomes in their journals. */
#ifndef LANDSTRIP_UNDO_OUTSIDE_H
#define LANDSTRIP_UNDO_OUTSIDE_H

#include "base/keyset.h"
#include "project/journal/store.h"

#define CHANGED_DURING_UNDO "changed while undo was running"

/* Somebody else's version of a file, which a run then overwrote or removed. */
struct outside_edit {
	const char *path, *reason;
	const struct run *run;
	bool named; /* a conflict has been given for it */
};

/* What the runs did to one of git's index files. */
struct staging {
	uint32_t last;
	bool altered;     /* they staged something */
	bool interrupted; /* and so did somebody else */
};

struct outside {
	int64_t started; /* when the first run began */
	struct outside_edit **edits;
	size_t edit_count;

	/* Private. */
	struct arena *arena;
	const struct run **without_outcomes;
	size_t without_outcomes_count;
	struct keyset identities, paths;
};

void outside_begin(struct outside *outside, const struct store *store);
/* Takes the entries that tell outcomes, in their order. States are as if no undo had been since. */
void outside_take(struct outside *outside, const struct run *run, const struct parsed_entry *parsed,
		  struct object_state state);

/* NULL if the runs left the object like this, or else a conflict's reason. */
const char *outside_change(struct outside *outside, const struct object_state *state);
/* The same for an edit at this path that a run then built on. */
const char *outside_edit_at(struct outside *outside, const char *path);
/* NULL unless git wrote an index at this path. */
const struct staging *outside_staging(struct outside *outside, const char *path);
/* Whether the runs made a file among git's objects at this path, and then overwrote it. */
bool outside_was_rewritten(struct outside *outside, const char *path);

#endif
