/* What a run or an undo tells its journal: each change, before it is made and after. */
#ifndef LANDSTRIP_JOURNAL_WRITER_H
#define LANDSTRIP_JOURNAL_WRITER_H

#include "project/journal/log.h"

struct journal_change {
	unsigned what; /* CHANGES_ bits */
	/* Real, or its end from a folder that was announced. NULL if the object needs no name. */
	const char *path;
	int folder;      /* holds the last name of the path; or -1 */
	int object;      /* or -1, if `folder` is given */
	bool unreadable; /* its content must not be saved */
	bool spare;      /* a build can make it again */
	enum change_effect {
		EFFECT_OTHER,
		EFFECT_VACATES, /* nothing has the name afterwards */
		EFFECT_MOVES,   /* what is there lives on, perhaps where nothing is recorded */
		EFFECT_OPENS,   /* the command has what is there open for writing afterwards */
		EFFECT_RENAMES, /* what is there afterwards had another name */
		EFFECT_IMPORTS, /* and that name lay where nothing is recorded */
	} effect;
	struct journal_change *earlier; /* these two are for the caller to keep a list */
	struct journal *journal;

	/* Filled in. */
	bool unsaved; /* the error is the journal's, and not one that the call would get anyway */
	struct object_state state;

	/* Private. */
	struct short_name link; /* made in the store for this change */
	uint32_t linked;        /* the object that it keeps */
	uint32_t staged;        /* by the index that it replaces */
	int survivor;           /* a file that loses one of several names */
};

/* 0 or a negative errno. EPERM means unreadable content, and EDQUOT a spent budget. */
int journal_before(struct journal *journal, struct journal_change *change);
/*
 * In a run, it must follow each journal_before that gave 0, while the change's descriptors are still
 * open. An undo notes no outcomes, and needs it only after a removal.
 */
void journal_after(struct journal *journal, struct journal_change *change, bool made);
/* The command waits to hear of this file's removal. It holds for all of the run's journals. */
void journal_note_watched(uint64_t inode);
/* Notes that the run has gone without saving something. */
void journal_thin(struct journal *journal);
/* The supervisor has itself put a file at this name, on behalf of the command. */
void journal_placed(struct journal *journal, int folder, const char *name);

#endif
