/* Looks for objects among those that a repository will have after the undo. */
#ifndef LANDSTRIP_UNDO_GIT_OBJECTS_H
#define LANDSTRIP_UNDO_GIT_OBJECTS_H

#include "project/undo/repositories.h"

/* The first selected ref, log or index that would be put back to an object that is gone, or NULL. */
struct name *git_objects_find_dangling(struct arena *arena, const struct repository *repository);

bool pack_index_has(struct bytes index, struct bytes id);

#endif
