/* The control data of a message that we send for the caller. */
#ifndef LANDSTRIP_SUPERVISOR_CONTROL_H
#define LANDSTRIP_SUPERVISOR_CONTROL_H

#include "broker/supervisor/network/outgoing.h"

/* Refuses detours, and swaps descriptors for copies that the request holds. */
int control_translate(struct call_request *request, struct outgoing *outgoing);
void control_add_credentials(struct call_request *request, struct outgoing *outgoing);

#endif
