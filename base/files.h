/* Writing files so that a reader sees all of one or none of it. The build picks the system's. */
#ifndef LANDSTRIP_FILES_H
#define LANDSTRIP_FILES_H

#include "base/failure.h"

enum file_type { FILE_IS_MISSING, FILE_IS_REGULAR, FILE_IS_OTHER };

/* Of the name itself: a symlink is FILE_IS_OTHER. */
enum file_type file_type_of(struct arena *arena, const char *path);
bool files_are_same(struct arena *arena, const char *first, const char *second);
/* Puts a complete new file at the name in one step. A symlink there is replaced, not followed. */
bool file_replace(struct arena *arena, const char *path, struct bytes content,
		  struct failure *failure);
/* Makes a new file, and refuses a name that is taken, by a symlink too. */
bool file_write_new(struct arena *arena, const char *path, struct bytes content,
		    struct failure *failure);
/* Creates the folder and its parents if need be, and refuses one that other users can write. */
bool folder_make_private(struct arena *arena, const char *path, struct failure *failure);

#endif
