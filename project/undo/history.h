/*
 * Two trees over the same objects: the one from before some runs, read from their journals, and the
 * one that is on the disk now. Each holds only the names that the runs touched, and those above.
 */
#ifndef LANDSTRIP_UNDO_HISTORY_H
#define LANDSTRIP_UNDO_HISTORY_H

#include "project/undo/outside.h"

/* What one run may have saved of an object. */
struct saved_object {
	const struct run *run;
	const char *stem; /* the path of its copy, and with ".link" that of its link */
	bool wanted;      /* the journal says that it was to be saved */
	bool copied;      /* and that a copy was made */
	uint64_t size;
	uint32_t checksum;
};

struct object {
	bool is_new;  /* it was made by the runs, or since */
	bool matters; /* the runs changed it, or something beneath it */
	bool entries_changed;
	unsigned what;      /* CHANGES_ bits */
	int64_t until;      /* when the last run that touched it ended */
	int64_t made_until; /* the same for the run that made it */
	struct name *entries;

	struct object_state before;
	struct name *home;  /* the first name that it had; NULL for the root and for what is new */
	struct name *first; /* the same for what is new too */
	struct name *last;  /* the last that the runs took from it */
	size_t name_count;  /* of those that it had, and that the runs touched */
	const char *target;
	bool described;
	uint32_t flags;
	struct bytes xattrs;
	struct saved_object *saved;
	size_t saved_count;

	struct object_state now;         /* its mode is 0 if it was not found */
	struct name *at;                 /* one of the names that it has now */
	const struct saved_object *copy; /* or NULL */
	const char *link;                /* in the store, or NULL */
	const struct run *linker;        /* whose that is */
	bool content_differs, attributes_differ;
	const char *late; /* how somebody else has changed it, or NULL */
	bool unkept;      /* a run that nobody asked for went without its earlier content */
	bool discarded;   /* there is no space to save it as it is now */

	/* Of a folder. */
	bool has_moved;
	struct repository *repository; /* whose own folder it is, or lies in */
	bool holds_objects;            /* of that repository */
	bool announced, is_open;       /* these and `descriptor` are private to handles.c */
	int descriptor;
};

struct name {
	struct object *folder, *before, *now;
	const char *text;
	bool changed; /* by the runs */
	bool in_temp; /* all that is known is that they took it away */
	int64_t until;
	const char *conflict;
	bool held_work;  /* of somebody else, when a later one of the runs came to it */
	bool stays;      /* as it is now, whatever the runs did */
	bool selected;   /* for undo */
	uint32_t staged; /* by the git index that it leads to now, or 0 */
	struct name *moved_from, *moved_to;
	struct name *next;    /* in the folder */
	const char *paths[2]; /* private: before and now */
	long rank;            /* private to restore.c */
};

struct history {
	struct arena *arena;
	const struct store *store;
	struct object *root;
	struct object **objects;
	size_t object_count;
	struct name **names; /* each after a name of its folder */
	size_t name_count;
	struct repository **repositories;
	size_t repository_count;
	struct outside outside;
	bool minds_writers; /* a run may go on beside the undo, so an open file is a conflict */

	/* Private. */
	struct keyset name_keys, identities, restorations;
};

/* Reads the store's chosen runs. Gives the first that makes no sense, or NULL. */
const struct run *history_load(struct history *history, const struct store *store);

struct name *history_name(struct history *history, struct object *folder, const char *text);
/* The object that has this state now, or NULL. */
struct object *history_find(struct history *history, struct object_state state);
/* Says which object the name leads to, given its state now, and whether that is a conflict. */
struct object *history_meet(struct history *history, struct name *name, struct object_state state);
/* Whether somebody else has changed an object in this state since the first of the runs began. */
bool history_is_outside(struct history *history, struct object_state state);

/* Each is worked out once, so a name keeps its path while undo moves the folders above it. */
const char *path_before(struct arena *arena, struct name *name);
const char *path_now(struct arena *arena, struct name *name);

#endif
