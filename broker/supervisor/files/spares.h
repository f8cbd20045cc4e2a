/*
 * Landlock cannot tell the command's own ptys and shared memory from others', and takes no rule once
 * the command has started. Where an open for reading does not visit the supervisor, a few of each are
 * therefore made ahead, with a rule, and given out when the command asks for a new one.
 */
#ifndef LANDSTRIP_FILES_SPARES_H
#define LANDSTRIP_FILES_SPARES_H

#include "broker/supervisor/files/change.h"

/* Before the command's ruleset is applied. */
void spares_make(const struct supervisor *supervisor, int ruleset);
/* For a permitted open: a descriptor of what it would have made, or -1 to make that as usual. */
int spares_take_terminal(const struct change *opening);
int spares_take_memory(const struct change *opening);
/* Whether this creation is one of Chromium's, which needs more files than there could be spares. */
bool spares_cannot_serve(const struct change *opening);

#endif
