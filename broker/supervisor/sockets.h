/* Shared by connect, bind and the sends. */
#ifndef LANDSTRIP_SOCKETS_H
#define LANDSTRIP_SOCKETS_H

#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "broker/supervisor/supervisor.h"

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
};

/* Each gives 0 or a negative errno. */
int socket_open(struct request *request, struct socket_call *endpoint);
int socket_read_address(struct request *request, struct socket_call *endpoint, uint64_t address,
			uint64_t length);
/* On success the address leads to the very object that was judged. */
int socket_permit_peer(struct request *request, struct socket_call *endpoint);
bool socket_is_inet(const struct socket_call *endpoint);
/* Whether a send would first give it a port on every interface, even a send that then fails. */
bool socket_would_bind_itself(const struct socket_call *endpoint);
bool socket_blocks(const struct socket_call *endpoint);

#endif
