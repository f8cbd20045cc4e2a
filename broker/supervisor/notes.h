/* Lines about refusals that leave no trap. Each function gives "" where stderr gets no notes. */
#ifndef LANDSTRIP_SUPERVISOR_NOTES_H
#define LANDSTRIP_SUPERVISOR_NOTES_H

#include "broker/supervisor/request.h"

#define NAMESPACE_SUBJECT "user namespace"

/* The filter sends these only with CLONE_NEWUSER, and only so that we can say why they fail. */
bool asks_for_namespace(const struct call_request *request);
const char *note_namespace(struct supervisor *supervisor, struct call_request *request);
/* For a command that failed. `read_denied` says that we saw a denied read, and did not report it. */
const char *notes_on_failure(struct supervisor *supervisor, bool read_denied);

#endif
