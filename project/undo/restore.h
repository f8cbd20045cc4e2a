/* Makes the selected names of a surveyed history lead to what they did, and as it was. */
#ifndef LANDSTRIP_UNDO_RESTORE_H
#define LANDSTRIP_UNDO_RESTORE_H

#include "project/undo/handles.h"

/*
 * Each step is written to the journal first, as a command's would be. A name that somebody else
 * changes meanwhile is left as it is, and its path is added to `overtaken`.
 */
bool restore(struct history *history, struct journal *journal, struct strings *overtaken,
	     struct failure *failure);

/* These give 0 or a negative errno. */
int restore_content(struct journal *journal, struct object *object);
int restore_attributes(struct journal *journal, struct object *object);
/* Only the time of a folder whose entries have been put back. */
int restore_folder_time(struct journal *journal, struct object *object);

#endif
