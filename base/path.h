/* Absolute paths, by their spelling alone. */
#ifndef LANDSTRIP_BASE_PATH_H
#define LANDSTRIP_BASE_PATH_H

#include <stdbool.h>

#include "base/arena.h"

/* Whether `path` is `root` or lies beneath it, by spelling. */
bool path_within(const char *path, const char *root);
bool paths_overlap(const char *a, const char *b);
/* ".", ".." or nothing: a name that no folder's entry has. */
bool name_is_dots(const char *name);
const char *path_join(struct arena *arena, const char *folder, const char *name);
/* What follows the last slash, or all of a path that has none. */
const char *path_leaf(const char *path);

#endif
