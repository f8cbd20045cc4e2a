/* A message that the supervisor sends in the caller's place. */
#ifndef LANDSTRIP_SUPERVISOR_OUTGOING_H
#define LANDSTRIP_SUPERVISOR_OUTGOING_H

#include "broker/supervisor/network/endpoint.h"

struct outgoing {
	struct socket_call endpoint;
	int sender;        /* the socket, or its voice */
	struct iovec data; /* what is still to go */
	unsigned char *control;
	size_t control_size;
	size_t credentials_size;    /* the part of it that every byte of a stream must carry */
	const unsigned char *claim; /* the caller's own SCM_CREDENTIALS, if any */
	int flags;
	size_t sent;
	uint64_t size_address; /* where sendmmsg wants this one's size */
	bool follows_others;   /* so the batch can end here instead of waiting */
	size_t copied;         /* by the whole batch */
};

/* Refuses detours, and swaps descriptors for copies that the request holds. */
int control_translate(struct call_request *request, struct outgoing *outgoing);

/*
 * Sends it, and waits for buffer space as the caller's own call would have. Gives the bytes sent, a
 * negative errno, or REPLY_SENT if a job waits.
 */
long deliver_message(struct call_request *request, struct outgoing *outgoing);
int deliver_size(struct call_request *request, const struct outgoing *outgoing, size_t size);

#endif
