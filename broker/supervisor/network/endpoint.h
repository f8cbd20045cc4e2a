/* A caller's socket and the address that it named: copying them, and judging them. */
#ifndef LANDSTRIP_SUPERVISOR_ENDPOINT_H
#define LANDSTRIP_SUPERVISOR_ENDPOINT_H

#include "broker/supervisor/core/found.h"
#include "broker/supervisor/network/socket_call.h"

/* Those that return an int give 0 or a negative errno. */
int socket_open(struct call_request *request, struct socket_call *endpoint);
int socket_read_address(struct call_request *request, struct socket_call *endpoint,
			uint64_t address, uint64_t length);
/* On success the address leads to the very object that was judged. */
int socket_permit_peer(struct call_request *request, struct socket_call *endpoint);
int socket_permit_own_address(struct call_request *request, struct socket_call *endpoint);
/* Binds it to its address, which has been judged. */
int socket_bind(const struct call_request *request, const struct socket_call *endpoint);
/* Denies this kind of socket, which no answer to a query can open. */
int socket_refuse(struct call_request *request, const struct socket_call *endpoint, int protocol);
/* Counts it among the sandbox's own, where the policy has a use for that. */
int socket_note_own(const struct call_request *request, const struct socket_call *endpoint);
/* Whether an abstract name has passed to someone else since it was judged. */
bool socket_name_was_taken(const struct socket_call *endpoint);
const char *socket_unix_path(struct call_request *request, const struct socket_call *endpoint);
int socket_permit_path(struct call_request *request, enum operation operation,
		       const struct found *found);

#endif
