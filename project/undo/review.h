/* The steps of `runs`, `changes` and `undo`: choosing runs, comparing with the disk, and undoing. */
#ifndef LANDSTRIP_UNDO_REVIEW_H
#define LANDSTRIP_UNDO_REVIEW_H

#include "policy/place.h"
#include "project/undo/survey.h"

struct review {
	/* What is asked. With none of the first four, it is about the current folder's runs. */
	const char *id, *tag, *since;
	int64_t launched; /* as recorder_launched gives it */
	char **paths;     /* NULL-terminated, or NULL */
	bool all, force;

	/* What is found. */
	struct place place;
	struct store store;
	struct run **runs; /* newest first */
	size_t run_count;
	struct strings real_paths;
	bool by_path; /* paths were named */
	struct history history;
	struct changes changes;
	struct conflicts conflicts;
	struct strings pruned; /* ids, for the caller to fill in */

	/* What an undo has done. */
	bool refused;             /* nothing, because of the conflicts */
	bool unfinished;          /* it had to leave some of the conflicts */
	const char *undo;         /* its id, if it did anything */
	struct strings discarded; /* paths whose versions it had no space to save */
};

/* Opens the store. Fill in what is asked before, and zero the rest. */
bool review_begin(struct arena *arena, struct review *review, struct failure *failure);
void review_choose_all(struct review *review);
/* Unless told otherwise, the first takes the latest launch, and the second its last step. */
bool review_changes(struct review *review, bool for_patch, struct failure *failure);
bool review_undo(struct review *review, struct failure *failure);

#endif
