/* The store of recorded runs, and what each journal says about its run as a whole. */
#ifndef LANDSTRIP_UNDO_RUNS_H
#define LANDSTRIP_UNDO_RUNS_H

#include "base/failure.h"
#include "broker/journal/format.h"

enum run_state { RUN_RUNNING, RUN_ENDED, RUN_KILLED };

struct run {
	const char *id, *path;
	struct bytes journal;
	const char *folder, *tag; /* the tag is "" if there is none */
	struct strings undoes, words;
	struct strings denials; /* an operation, then its target */
	int64_t started, ended;
	enum run_state state;
	int status; /* as a shell gives it, or -1 */
	bool whole; /* it is an undo that took all of its runs back */
	bool undone, chosen;
};

struct store {
	struct arena *arena;
	const char *path;
	struct run *runs; /* oldest first */
	size_t count;
	struct strings unreadable; /* folders with a damaged journal, or one of a later version */
};

struct record {
	struct journal_entry entry;
	const char *data;
};

/* Takes the next record off the front. One that was cut short counts as the end. */
bool record_next(struct bytes *rest, struct record *record);
/* NULL unless what follows the record ends in a NUL. */
const char *record_text(const struct record *record);
/* Fills in what run->journal says. False if it is no journal of this version. */
bool run_parse(struct arena *arena, struct run *run);

/* Waits for other undos, and keeps them out until this process ends. A missing store is empty. */
bool store_open(struct arena *arena, struct store *store, struct failure *failure);
struct run *store_find(const struct store *store, const char *id);
/* Removes the runs that have ended, if they are old or the store is large. Gives their ids. */
struct strings store_prune(const struct store *store, bool all);
/* The same for a launch, which does so once an hour at most. */
void store_prune_if_due(struct arena *arena);

#endif
