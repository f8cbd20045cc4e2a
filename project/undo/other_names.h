/*
 * A store on another file system can keep no link to a removed file. If that file had more names,
 * one of them is the only way back to it, and only a search finds one.
 */
#ifndef LANDSTRIP_UNDO_OTHER_NAMES_H
#define LANDSTRIP_UNDO_OTHER_NAMES_H

#include "project/undo/history.h"

/* Adds the names that it finds. Without `all`, it looks only for files that the runs changed. */
void other_names_find(struct history *history, bool all);

#endif
