/* The last word on the selected names: which must be left as they are, and what the user is told. */
#ifndef LANDSTRIP_UNDO_CONFLICTS_H
#define LANDSTRIP_UNDO_CONFLICTS_H

#include "project/undo/history.h"

struct conflicts {
	struct strings list;       /* a path, then the reason */
	const struct run *damaged; /* one whose saved file would be needed, or NULL */
	const char *damaged_path;
};

/* Checks every saved file that the undo would use. `paths` are those of the selection. */
struct conflicts conflicts_settle(struct history *history, struct strings paths);

#endif
