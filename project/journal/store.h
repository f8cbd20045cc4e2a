/* The store of recorded runs, and what each journal says about its run as a whole. */
#ifndef LANDSTRIP_JOURNAL_STORE_H
#define LANDSTRIP_JOURNAL_STORE_H

#include "base/failure.h"
#include "base/linux/listing.h"
#include "project/journal/format.h"

enum run_state { RUN_RUNNING, RUN_ENDED, RUN_KILLED, RUN_DAMAGED };

struct run {
	const char *id, *path;
	struct bytes journal;     /* as far as it is sound */
	unsigned version;         /* 0 if its heading cannot be read */
	const char *folder, *tag; /* "" if there is none */
	const char *label;        /* JOURNAL_LABEL, if that is all that tells whose it is */
	struct strings undoes, words;
	struct strings undone_paths; /* if it is an undo of only these */
	const char *last_path;       /* or NULL */
	unsigned traits;             /* RUN_ bits */
	bool thinned;
	struct strings denials; /* an operation, then its target */
	int64_t launched, started, ended;
	int64_t unsure; /* from when a change may be missing from its outcomes, or INT64_MAX */
	enum run_state state;
	int status;   /* as a shell gives it, or -1 */
	bool whole;   /* it is an undo that took all of its runs back */
	bool cut_off; /* by a restart of the machine, so its last entries may be missing */
	bool undone, chosen;
};

struct store {
	struct arena *arena;
	const char *path;
	int64_t since;    /* runs that began earlier are not read */
	struct run *runs; /* oldest first */
	size_t count;
	struct strings strays; /* folders of runs that never began, or were half removed */
};

struct parsed_entry {
	struct journal_entry entry;
	const char *data;
};

/* Takes the next entry off the front. One that was cut short counts as the end. */
bool entry_next(struct bytes *rest, struct parsed_entry *parsed);
/* NULL unless what follows the entry ends in a NUL. */
const char *entry_text(const struct parsed_entry *parsed);
/* Fills in what run->journal says, and shortens that to its sound entries. */
void run_parse(struct arena *arena, struct run *run);
/* Whether it has this tag, or else this folder, for all that is known of it. */
bool run_may_be_of(const struct run *run, const char *tag, const char *folder);

const char *store_path(struct arena *arena, struct failure *failure);
/* Waits for other undos, and keeps them out until this process ends. A missing store is empty. */
bool store_open(struct arena *arena, struct store *store, struct failure *failure);
/* Reads the runs anew. */
bool store_read(struct store *store, struct failure *failure);
/* Gives the descriptor that holds the lock of store_open, or -1. `flags` are flock's. */
int store_lock(struct arena *arena, const char *path, int flags);
/* Oldest first. Gives an errno. */
int store_list(struct arena *arena, const char *path, struct folder_listing *listing);
/* Whether the journal in this folder is still being written. */
bool run_is_locked(struct arena *arena, const char *folder);
struct run *store_find(const struct store *store, const char *id);

#endif
