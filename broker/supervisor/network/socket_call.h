/* Our copy of a caller's socket and of the address that it named, and what they say. */
#ifndef LANDSTRIP_NETWORK_SOCKET_CALL_H
#define LANDSTRIP_NETWORK_SOCKET_CALL_H

#include <netinet/in.h>
#include <stddef.h>
#include <sys/socket.h>
#include <sys/types.h>
#include <sys/un.h>

#include "policy/network.h"

enum { PATH_OFFSET = offsetof(struct sockaddr_un, sun_path) };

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
	bool to_own;          /* the peer is allowed only for being the sandbox's own */
	bool needs_tie;       /* the wildcard is allowed only on the loopback device */
	ino_t file;           /* the peer's, if it has a path */
	uint16_t closed_port; /* where nobody stood, so that port 0 has taken its place */
};

/* Each int is a negative errno on failure. */
int socket_option(int fd, int option);
int socket_inet_address(const struct socket_call *endpoint, struct inet_address *address);
int socket_check_unix_address(const struct socket_call *endpoint);
void socket_set_unix_path(struct socket_call *endpoint, const char *path);
/* 0 if it is no socket. */
ino_t socket_inode(int fd);
bool socket_is_inet(const struct socket_call *endpoint);
bool socket_blocks(const struct socket_call *endpoint);
/* The same socket, with its own address. */
struct socket_call socket_bound_name(const struct socket_call *endpoint);
/* Whether a send would first give it a port on every interface, even a send that then fails. */
bool socket_would_bind_itself(const struct socket_call *endpoint);

/*
 * A socket that is bound to every address is tied to the loopback device, so that no other host
 * reaches it. The filter keeps the command from untying it.
 */
bool loopback_is_tied(int fd);
/* Gives 0 or a negative errno. */
int loopback_tie(int fd);

#endif
