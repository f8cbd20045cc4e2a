/* Lets an undo work on a disk that the run has filled. */
#ifndef LANDSTRIP_UNDO_FREE_SPACE_H
#define LANDSTRIP_UNDO_FREE_SPACE_H

#include "project/undo/history.h"

/* Before a run: sets a little space aside in the store, for the journal of its undo. */
void free_space_reserve(struct arena *arena, const char *store);
/*
 * Before an undo: gives that space back. If the disk is still short and `may_discard`, it marks the
 * largest files that hold only the runs' own work as not to be saved, and gives their paths.
 */
struct strings free_space_make(struct history *history, bool may_discard);

#endif
