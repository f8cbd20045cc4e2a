/* A caller's socket and the address that it named: copying them, and judging them. */
#ifndef LANDSTRIP_SUPERVISOR_ENDPOINT_H
#define LANDSTRIP_SUPERVISOR_ENDPOINT_H

#include <netinet/in.h>
#include <stddef.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "broker/supervisor/core/found.h"
#include "policy/network.h"

enum { PATH_OFFSET = offsetof(struct sockaddr_un, sun_path) };

/* Our copy of the caller's socket, and our copy of the address that it named. */
struct socket_call {
	int fd, family, type;
	union {
		struct sockaddr any;
		struct sockaddr_in v4;
		struct sockaddr_in6 v6;
		struct sockaddr_un local;
		char bytes[sizeof(struct sockaddr_storage) + 1];
	} address;
	socklen_t length;
	/* Set by the verdict. */
	bool to_own;    /* the peer is allowed only for being the sandbox's own */
	bool needs_tie; /* the wildcard is allowed only on the loopback device */
};

/* Those that return an int give 0 or a negative errno. */
int socket_open(struct call_request *request, struct socket_call *endpoint);
int socket_read_address(struct call_request *request, struct socket_call *endpoint,
			uint64_t address, uint64_t length);
/* On success the address leads to the very object that was judged. */
int socket_permit_peer(struct call_request *request, struct socket_call *endpoint);
int socket_inet_address(const struct socket_call *endpoint, struct inet_address *address);
bool socket_is_inet(const struct socket_call *endpoint);
/* Whether a send would first give it a port on every interface, even a send that then fails. */
bool socket_would_bind_itself(const struct socket_call *endpoint);
bool socket_blocks(const struct socket_call *endpoint);
int socket_option(int fd, int option, int *value);
struct socket_call socket_bound_name(const struct socket_call *endpoint);
int socket_permit_own_address(struct call_request *request, struct socket_call *endpoint);
/* Enters it in the record of the sandbox's own, where the policy has a use for that. */
int socket_record(const struct call_request *request, const struct socket_call *endpoint);
/* Whether an abstract name has passed to someone else since it was judged. */
bool socket_name_was_taken(const struct socket_call *endpoint);
const char *socket_unix_path(struct call_request *request, const struct socket_call *endpoint);
void socket_set_unix_path(struct socket_call *endpoint, const char *path);
int socket_permit_path(struct call_request *request, enum operation operation,
		       const struct found *found);
int socket_check_unix_address(const struct socket_call *endpoint);

#endif
