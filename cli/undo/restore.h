/* Makes the selected names of a surveyed history lead to what they did, and as it was. */
#ifndef LANDSTRIP_UNDO_RESTORE_H
#define LANDSTRIP_UNDO_RESTORE_H

#include "cli/undo/reach.h"

/* Each step is written to the journal first, as a command's would be. */
bool restore(struct history *history, struct journal *journal, struct failure *failure);

/* These give 0 or a negative errno. */
int restore_content(struct journal *journal, const struct object *object);
int restore_attributes(struct journal *journal, const struct object *object);
/* Only the time of a folder whose entries have been put back. */
int restore_folder_time(struct journal *journal, const struct object *object);

#endif
