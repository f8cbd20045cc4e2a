/*
 * What this run knows to be the command's own in shared folders. It holds plain data and touches no
 * file. The supervisor's lock guards it, and each function takes that.
 */
#ifndef LANDSTRIP_FILES_OWN_ENTRIES_H
#define LANDSTRIP_FILES_OWN_ENTRIES_H

#include "base/linux/stamp.h"
#include "broker/supervisor/core/supervisor.h"

void own_entries_init(struct locked_state *state);
bool own_entries_can_grow(const struct supervisor *view);
/* In each of these, a NULL path stands for a file that has no name. */
void own_entries_add(const struct supervisor *view, const char *path, const struct stamp *stamp);
bool own_entries_has(const struct supervisor *view, const char *path, const struct stamp *stamp);
/*
 * The name is gone. The file may still be open, so it is remembered as one without a name. Says
 * whether the name was known, and gives the stamp that it had.
 */
bool own_entries_drop(const struct supervisor *view, const char *path, struct stamp *stamp);
/* How many names were added since this was last asked. */
size_t own_entries_take_count(const struct supervisor *view);

#endif
