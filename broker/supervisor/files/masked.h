/*
 * Serves the files that policy/masks.h masks. The command never holds a descriptor of the real
 * file: it reads a masked copy in memory, and what it appends or renames there is copied in.
 */
#ifndef LANDSTRIP_SUPERVISOR_MASKED_H
#define LANDSTRIP_SUPERVISOR_MASKED_H

#include "broker/supervisor/files/change.h"

/* Answers an open that only reads a masked file. Gives false for one that is to go its usual way. */
bool masked_open(struct change *opening, long *result);
/* Answers fstat for a descriptor that masked_open gave to cp. */
long masked_status(struct call_request *request);
/* Tells a tool that asks before it opens that a file with a `checked_by` is not there. */
long masked_check(struct call_request *request);
/* Lets an append, a rename onto a masked file, or a new mode or time past the rule that denies it. */
int masked_prepare(struct change *change);
/* Has a rename onto a masked file install a copy with the secrets put back, or refuses it. */
int masked_restore(struct change *change);
/* Writes what has been appended so far, and notes what commands have written. */
void masked_settle(void);

#endif
