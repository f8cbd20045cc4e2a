/*
 * What a run has changed on the machine. Each change is on disk here before it is made, so that
 * whoever next holds the file can undo it. A run holds its journal for as long as it lives.
 */
#ifndef LANDSTRIP_WINDOWS_JOURNAL_H
#define LANDSTRIP_WINDOWS_JOURNAL_H

#include "runtime/windows/os.h"
#include "targets/windows/pairs.h"

#define RUN_PREFIX "landstrip."

#define JOURNAL_RUN "run"           /* the run's name */
#define JOURNAL_ACCOUNT "account"   /* the SID of its account */
#define JOURNAL_CONTROLLER "keeper" /* the SID of the user who leased the account */
#define JOURNAL_TEMP "temp"         /* its private temp folder */
#define JOURNAL_PROFILE "profile"   /* it has an AppContainer profile */
#define JOURNAL_LOOPBACK "loopback" /* that is exempt from loopback isolation */
#define JOURNAL_TREE "tree"         /* a path with its ACEs at and beneath it */
#define JOURNAL_SKIPPED "skipped"   /* no walk goes in here */
#define JOURNAL_OBJECT "object"     /* a path with its ACEs on that object alone */

struct journal {
	void *file;
	struct pairs pairs;
};

/* The folder of our own files, held against this user's other runs while they change DACLs. */
struct state {
	const char *folder;
	void *lock;
};

bool state_find(const struct loader *loader, struct state *state);
bool state_lock(const struct loader *loader, struct state *state);
void state_unlock(struct state *state);

/* The rest needs the lock. */

/* Undoes what dead runs left, warning of what it cannot. Names the journals that remain. */
bool journals_recover(const struct loader *loader, const struct state *state,
		      struct strings *remaining);
/* OS_BUSY if another run holds it, or if a dead run's changes are still in it. */
os_error journal_open(const struct loader *loader, const struct state *state, const char *name,
		      struct journal *journal);
bool journal_note(const struct loader *loader, struct journal *journal, const char *key,
		  const char *value);
/* Undoes every change, the last first. The file stays unless all are undone. */
bool journal_undo(const struct loader *loader, struct journal *journal);

#endif
