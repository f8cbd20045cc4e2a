/* A denial as a trap, or as a line for a person. */
#ifndef LANDSTRIP_SUPERVISOR_DENIAL_H
#define LANDSTRIP_SUPERVISOR_DENIAL_H

#include "broker/supervisor/core/request.h"

/* Without a query id, this is the final trap. */
const char *denial_json(struct call_request *request, const char *query_id);
const char *denial_text(struct call_request *request);

#endif
