/*
 * filesystem.guardHardLinks. pnpm, uv and Bun fill a project with hard links to a store that other
 * projects share. A file is *shared* if it has a name that the command may not write, and before it
 * is changed a copy takes the place of the names that the command may. Links that lie wholly within
 * the command's reach stay as they are.
 */
#ifndef LANDSTRIP_FILES_HARD_LINKS_H
#define LANDSTRIP_FILES_HARD_LINKS_H

#include "broker/supervisor/files/change.h"

/* Performs a removal whose act leaves another file under the name. */
typedef int name_replacer(struct change removal);

/* A step of change_perform. Gives 0, and leaves in at->object what the change must act on. */
int hard_links_guard(struct change *change, name_replacer *replace);

#endif
