/*
 * Writes the journal of a run, or of an undo. Each change is announced here before it is made.
 * A journal has a lock of its own, which is held while a file is copied.
 */
#ifndef LANDSTRIP_JOURNAL_WRITER_H
#define LANDSTRIP_JOURNAL_WRITER_H

#include <pthread.h>

#include "base/keyset.h"
#include "broker/journal/objects.h"

struct journal {
	const char *id;
	int folder, file; /* the file is locked for as long as the run lasts */
	uint64_t budget;  /* bytes that may still be copied */
	unsigned denials; /* counted by whoever adds them */

	/* The rest is private. */
	pthread_mutex_t lock;
	struct arena *arena; /* which nothing else may use while a change is announced */
	struct arena scratch;
	struct keyset identities, names;
	struct noted *objects;
	uint32_t object_count;
	uint32_t *by_identity;
	struct noted_name *by_name;
	struct object_state last_made; /* if the last change was to a new object's attributes */
	uint64_t length;
	bool ended;
};

struct journal_heading {
	const char *folder, *tag, *undoes;
	char *const *words;
};

/* A change that is about to be made. */
struct journal_change {
	unsigned what;    /* CHANGES_ bits */
	const char *path; /* real; NULL if the object has no name now */
	int folder;       /* holds the last name of the path; or -1 */
	int object;       /* or -1, if `folder` is given */
	bool unreadable;  /* its content must not be saved */
	bool lives_on;    /* it loses its name, but gets one where nothing is recorded */

	/* Filled in. */
	bool unsaved; /* the error is the journal's, and not one that the call would get anyway */
	uint32_t linked; /* for journal_failed */
};

/* Those that give an int give 0 or a negative errno. */
int journal_begin(struct journal *journal, struct arena *arena, const char *store,
		  const struct journal_heading *heading);
/* EPERM means unreadable content, and EDQUOT a spent budget. */
int journal_before(struct journal *journal, struct journal_change *change);
/* The name was not removed after all, so the store must not keep a link to a file in use. */
void journal_failed(struct journal *journal, const struct journal_change *change);
int journal_add(struct journal *journal, struct journal_entry entry, const void *data, size_t size);
/* If no end is ever written, the last of these tells a reader when the run was killed. */
void journal_alive(const struct journal *journal);
/* Whatever changes after this returns has a later time than the end. */
void journal_end(struct journal *journal, bool cut_short);

#endif
