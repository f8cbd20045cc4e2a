/* Looks at the disk, to fill in the present half of a history and say how the two halves differ. */
#ifndef LANDSTRIP_UNDO_SURVEY_H
#define LANDSTRIP_UNDO_SURVEY_H

#include "cli/undo/history.h"

enum change_kind { CHANGE_NONE, CHANGE_CREATED, CHANGE_CHANGED, CHANGE_MOVED, CHANGE_REMOVED };

struct change {
	enum change_kind kind;
	const char *path, *from;
	uint32_t mode;
};

struct changes {
	struct change *items; /* sorted by path */
	size_t count;
};

/* With `thorough`, all that lies in a moved folder gets a name too. */
bool survey(struct history *history, bool thorough, struct failure *failure);

/* Whether the name must lead elsewhere again, and whether that or its object needs any undoing. */
bool name_differs(const struct name *name);
bool name_needs_undo(const struct name *name);

/* Selects the names at or beneath these real paths, and those that they cannot go back without. */
void survey_select(struct history *history, struct strings paths);
/* Of the selected names. */
struct changes survey_changes(struct history *history);

#endif
