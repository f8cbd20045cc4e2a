/* What the store holds of a history's objects, and whether it is still as it was saved. */
#ifndef LANDSTRIP_UNDO_SAVED_H
#define LANDSTRIP_UNDO_SAVED_H

#include "project/undo/history.h"

/* Finds its copy, and takes its link for the object itself if no name leads to that. */
void saved_find(struct arena *arena, struct object *object);
/* Whether the file at this descriptor holds what the object's copy does. */
bool saved_match(const struct object *object, int fd);
/* The run whose copy or link, which an undo of the object would use, is damaged. Or NULL. */
const struct run *saved_check(struct object *object);
/* A link that stayed in the store would count among the names of a file that is in use again. */
void saved_drop_links(struct arena *arena, const struct object *object);

/* A file's content or a symlink's target, before the runs or now. Gives 0 or an errno value. */
int saved_read(struct arena *arena, struct object *object, bool old, struct bytes *content);

#endif
