/* Reads a repository's refs and looks for their commits, as gitrepository-layout(5) has them. */
#ifndef LANDSTRIP_UNDO_REFS_H
#define LANDSTRIP_UNDO_REFS_H

#include "cli/undo/repositories.h"

/* The text of a file in the repository's folder as it is now, or "". `state` may be NULL. */
const char *refs_read(struct arena *arena, const struct repository *repository, const char *path,
		      struct object_state *state);
/* The first selected ref or log that would be put back to an object that is gone, or NULL. */
struct name *refs_find_dangling(struct arena *arena, const struct repository *repository);
/* Whether this HEAD would be put back to a branch that will not be there. */
bool refs_head_dangles(struct arena *arena, const struct repository *repository, struct name *head);
/* What the selected names do to the refs and to the rest, in a few words. NULL if nothing. */
const char *refs_summary(struct arena *arena, const struct repository *repository);

/* `id` has so many hexadecimal digits. */
bool pack_index_has(struct bytes index, const char *id, size_t digits);

#endif
