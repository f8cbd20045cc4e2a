/* Sends our copy of a message, and waits for buffer space as the caller's own call would have. */
#ifndef LANDSTRIP_SUPERVISOR_DELIVER_H
#define LANDSTRIP_SUPERVISOR_DELIVER_H

#include "broker/supervisor/network/outgoing.h"

/* The bytes sent, a negative errno, or REPLY_SENT if a job waits for space. */
long deliver_message(struct call_request *request, struct outgoing *outgoing);
int deliver_size(struct call_request *request, const struct outgoing *outgoing, size_t size);

#endif
