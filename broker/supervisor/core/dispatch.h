/* Runs a call's handler, and reports what it denies. */
#ifndef LANDSTRIP_SUPERVISOR_DISPATCH_H
#define LANDSTRIP_SUPERVISOR_DISPATCH_H

#include "broker/supervisor/core/request.h"

/* Readies the handlers' modules, and confines this process. */
void dispatch_prepare(struct locked_state *state);
/* Runs a call, or runs it again with its query's answer, and gives the reply to send. */
long dispatch_call(struct call_request *request);

#endif
