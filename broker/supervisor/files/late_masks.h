/*
 * Files that get a secret during the run, or lie outside the project. The user's are masked if reads
 * visit the supervisor. What commands wrote is no secret from them, and a note tells later runs so.
 */
#ifndef LANDSTRIP_SUPERVISOR_LATE_MASKS_H
#define LANDSTRIP_SUPERVISOR_LATE_MASKS_H

#include "broker/supervisor/files/change.h"

void late_masks_start(struct locked_state *state);
/* Whether to mask this text, which was read from the object that was found. */
bool late_mask_covers(struct call_request *request, const struct found *found, struct bytes text);
/* Sets `watched` if the change leaves a .env or .npmrc that is the command's own. */
void late_masks_prepare(struct change *change);
void late_masks_after(const struct change *change);
/* Opens a file of masks->folder for appending, or gives -1. The path may be NULL. */
int late_masks_open_note(const char *path);
/* Notes the files that commands have finished writing. */
void late_masks_settle(void);

#endif
