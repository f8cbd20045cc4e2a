/* Keeps the store from growing without end. */
#ifndef LANDSTRIP_UNDO_PRUNE_H
#define LANDSTRIP_UNDO_PRUNE_H

#include "project/journal/store.h"

/*
 * Removes the runs that have ended, if they are old or the store is large, and gives their ids. Of
 * the last day's runs, size takes only those of `folder`, which may be NULL.
 */
struct strings prune_runs(const struct store *store, bool all, const char *folder);
/* The same for a launch, which does so once an hour at most. */
void prune_runs_if_due(struct arena *arena);

#endif
