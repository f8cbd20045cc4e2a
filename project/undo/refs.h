/* Reads a repository's refs, as gitrepository-layout(5) has them. It follows no link. */
#ifndef LANDSTRIP_UNDO_REFS_H
#define LANDSTRIP_UNDO_REFS_H

#include "base/linux/listing.h"
#include "project/undo/repositories.h"

/* Paths are from the repository's own folder. This gives an O_PATH descriptor, or a negative errno. */
int refs_open(const struct repository *repository, const char *path, struct object_state *state);
struct folder_listing refs_list(struct arena *arena, const struct repository *repository,
				const char *path);
/* The text of a file as it is now, or "". `state` may be NULL. */
const char *refs_read(struct arena *arena, const struct repository *repository, const char *path,
		      struct object_state *state);
/* The same for a name in a repository, before the runs or now. */
const char *refs_version(struct arena *arena, struct name *name, bool old);
const char *refs_next_line(const char *line);
/* The length of the object's id that the line starts with, or 0. */
size_t refs_id_length(const char *line);

/* Whether somebody else has made or moved any ref since the runs began. */
bool refs_changed_outside(struct history *history, const struct repository *repository);
/* Whether this HEAD would be put back to a branch that will not be there. */
bool refs_head_dangles(struct arena *arena, const struct repository *repository, struct name *head);
/* What the selected names do to the refs and to the rest, in a few words. NULL if nothing. */
const char *refs_summary(struct arena *arena, const struct repository *repository);

/* The first selected ref, log or index that would be put back to an object that is gone, or NULL. */
struct name *git_objects_find_dangling(struct arena *arena, const struct repository *repository);

#endif
