/*
 * Two trees over the same objects: the one from before some runs, read from their journals, and the
 * one that is on the disk now. Each holds only the names that the runs touched, and those above.
 */
#ifndef LANDSTRIP_UNDO_HISTORY_H
#define LANDSTRIP_UNDO_HISTORY_H

#include "base/keyset.h"
#include "cli/undo/runs.h"

struct object {
	bool is_new;  /* it was made by the runs, or since */
	bool matters; /* the runs changed it, or something beneath it */
	bool entries_changed;
	unsigned what;      /* CHANGES_ bits */
	int64_t until;      /* when the last run that touched it ended */
	int64_t made_until; /* the same for the run that made it */
	struct name *entries;

	struct object_state before;
	struct name *home; /* the first name that it had; NULL for the root and for what is new */
	const char *target;
	bool described;
	uint32_t flags;
	struct bytes xattrs;
	struct strings stems; /* where in the store a copy or a link may be */

	struct object_state now; /* its mode is 0 if it was not found */
	struct name *at;         /* one of the names that it has now */
	const char *copy, *link; /* in the store, or NULL */
	bool content_differs, attributes_differ;
	bool is_late; /* it changed after the runs */
};

struct name {
	struct object *folder, *before, *now;
	const char *text;
	bool changed; /* by the runs */
	int64_t until;
	const char *conflict;
	bool selected; /* for undo */
	struct name *moved_from, *moved_to;
	struct name *next; /* in the folder */
};

struct history {
	struct arena *arena;
	const struct store *store;
	struct object *root;
	struct object **objects;
	size_t object_count;
	struct name **names; /* each after a name of its folder */
	size_t name_count;

	/* Private. */
	struct keyset name_keys, identities, shared, restorations;
	struct object **by_identity;
	struct restoration **by_restoration;
};

/* Reads the store's chosen runs. False if a journal is damaged. */
bool history_load(struct history *history, const struct store *store);

struct name *history_name(struct history *history, struct object *folder, const char *text);
/* Says which object the name leads to, given its state now, and whether that is a conflict. */
struct object *history_meet(struct history *history, struct name *name, struct object_state state);
/* Whether a run that is not chosen, and that ran at the same time, touched the name too. */
bool history_is_shared(struct history *history, const struct name *name);

const char *path_before(struct arena *arena, const struct name *name);
const char *path_now(struct arena *arena, const struct name *name);

#endif
