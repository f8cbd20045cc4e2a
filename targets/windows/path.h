/* Paths as a bound policy spells them ("C:/Users/me"), and as Windows does. */
#ifndef LANDSTRIP_WINDOWS_PATH_H
#define LANDSTRIP_WINDOWS_PATH_H

#include "base/path.h"

bool winpath_has_drive(const char *path);
/* "/", which stands for every drive, or one drive. */
bool winpath_is_top(const char *path);
const char *winpath_join(struct arena *arena, const char *folder, const char *name);
/* Whether path is the folder or lies beneath it. Like the rest, this ignores ASCII case. */
bool winpath_within(const char *path, const char *folder);
bool winpath_equal(const char *a, const char *b);

void winpaths_sort(struct strings *paths);
bool winpaths_contain(const struct strings *sorted, const char *path);

/* "C:\Users\me"; a drive alone becomes "C:\". */
const char *winpath_native(struct arena *arena, const char *path);
/* The reverse. It also drops a "\\?\" or "\??\" prefix. */
const char *winpath_from_native(struct arena *arena, const char *native);

#endif
