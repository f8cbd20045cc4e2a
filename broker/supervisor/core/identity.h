/* Acting for a caller with its credentials and umask, not ours. */
#ifndef LANDSTRIP_SUPERVISOR_IDENTITY_H
#define LANDSTRIP_SUPERVISOR_IDENTITY_H

#include "broker/supervisor/core/request.h"

/* Sets errno when it fails. */
bool identity_init(struct locked_state *state);
const struct status *identity_own(const struct supervisor *supervisor);
/* Whether we, and so the callers, could become someone else. */
bool identity_is_privileged(const struct supervisor *supervisor);
/* Takes on the credentials and the umask in request->status. */
void identity_take(struct call_request *request);
/* Examining the caller takes our own identity. Pause returns what to give to resume. */
bool identity_pause(struct call_request *request);
void identity_resume(struct call_request *request, bool paused);

#endif
