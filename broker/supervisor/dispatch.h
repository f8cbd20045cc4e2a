/* Receives calls, runs their handlers and replies. */
#ifndef LANDSTRIP_SUPERVISOR_DISPATCH_H
#define LANDSTRIP_SUPERVISOR_DISPATCH_H

#include "broker/supervisor/supervisor.h"

/* Starts the thread that receives. Left until the first call comes, since many commands make none. */
void dispatch_start(struct supervisor *supervisor);
/* Runs again each call whose query has been settled. */
void dispatch_settled(struct supervisor *supervisor);

#endif
