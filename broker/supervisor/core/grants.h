/* What the command's Landlock rules cover, and so which calls the kernel can be left to perform. */
#ifndef LANDSTRIP_SUPERVISOR_GRANTS_H
#define LANDSTRIP_SUPERVISOR_GRANTS_H

#include <sys/stat.h>

#include "broker/supervisor/core/supervisor.h"

void grants_init(struct locked_state *state);
/* Whether Landlock itself lets the command open this for OP_READ or OP_WRITE. */
bool grants_cover(const struct supervisor *view, enum operation operation, const char *path);
void grants_note_removal(const struct supervisor *view, const char *path);
/* Whether this is one of the plan's listable folders. */
bool grants_is_listable(const struct supervisor *view, const struct stat *status);

#endif
