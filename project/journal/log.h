/*
 * A journal as a file: begun, added to, flushed and ended. It has a lock of its own, which is held
 * while a file is copied. Those functions that give an int give 0 or a negative errno.
 */
#ifndef LANDSTRIP_JOURNAL_LOG_H
#define LANDSTRIP_JOURNAL_LOG_H

#include <pthread.h>

#include "base/keyset.h"
#include "project/journal/objects.h"

struct journal {
	const char *id;
	int folder, file; /* the file is locked for as long as the run lasts */
	int events;       /* the inotify descriptor of the outcomes, or -1 */
	uint64_t *budget; /* bytes that the launch may still copy; NULL in an undo */
	uint64_t whole_budget;
	bool matters;     /* it holds more than a refreshed index and calls with no effect */
	bool hurried;     /* its end is not to wait for the disk */
	unsigned denials; /* counted by whoever adds them */
	struct outcomes *outcomes; /* NULL in an undo */

	/* The rest is private to this folder. */
	pthread_mutex_t lock;
	struct arena *arena; /* which nothing else may use while a change is announced */
	struct arena scratch;
	/* The front sees this too, and ends the journal if the supervisor is killed. */
	struct journal_progress {
		uint64_t length;    /* of its whole entries */
		unsigned under_way; /* changes that are announced, and have no outcome yet */
		bool has_names;
	} * progress;
	const char *store, *label;
	bool unasked, thinned;
	/* The least size that got no room in the budget, or 0: [1] if from before the launch. */
	uint64_t refused[2];
	int64_t launched; /* exactly */
	int64_t started;  /* the launch, by the clock that gives files their times */
	uint64_t reserved, spare_copied;
	struct strings unflushed; /* names of copies */
	bool ended;

	struct keyset identities, names;
	struct noted *objects;
	uint32_t object_count, outside_count;
	struct object_state last_made; /* if the last change made it, or was to its attributes */
};

struct journal_heading {
	const char *folder, *tag, *undoes;
	char *const *words;
	unsigned traits;  /* RUN_ bits */
	int64_t launched; /* which tells launches apart */
	int64_t started;  /* by the clock that gives files their times */
};

int journal_begin(struct journal *journal, struct arena *arena, const char *store,
		  const struct journal_heading *heading);
int journal_add(struct journal *journal, struct journal_entry entry, const void *data, size_t size);
/* Puts what has been saved so far on the disk. */
void journal_flush(struct journal *journal);
/* Whatever changes after this returns has a later time than the end. */
void journal_end(struct journal *journal, bool cut_short);

/* These two need the lock. */
int log_append(struct journal *journal, struct journal_entry entry, const void *data, size_t size);
/* Sets disk space aside for so many entries, which can then be written though the disk is full. */
int log_reserve(struct journal *journal, size_t entries);

#endif
