/* Lines about refusals that leave no trap. Each function gives "" where stderr gets no notes. */
#ifndef LANDSTRIP_SUPERVISOR_NOTES_H
#define LANDSTRIP_SUPERVISOR_NOTES_H

#include "broker/supervisor/core/request.h"

#define NAMESPACE_SUBJECT "user namespace"

/* Whether the call is clone or unshare, which are not in the table of calls. */
bool is_cloning(const struct call_request *request);
const char *note_namespace(struct locked_state *state, struct call_request *request);
/* For a command that failed. `read_denied` says that we saw a denied read, and did not report it. */
const char *notes_on_failure(struct locked_state *state, bool read_denied);

#endif
