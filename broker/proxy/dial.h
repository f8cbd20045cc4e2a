/* Resolving a name, connecting to the very addresses that were checked, and listening. */
#ifndef LANDSTRIP_PROXY_DIAL_H
#define LANDSTRIP_PROXY_DIAL_H

#include "broker/proxy/wire.h"
#include "policy/endpoint.h"

struct addresses {
	struct inet_address *items;
	size_t count;
};

/* Empty if the name is unknown. */
struct addresses dial_resolve(struct arena *arena, const struct endpoint *endpoint);
/* Tries each in turn. On failure the wire has no socket. */
bool dial_connect(struct addresses addresses, int milliseconds, struct wire *wire);
/* Binds and listens. A port of 0 becomes the one that was given. */
bool dial_listen(socket_fd socket, struct inet_address *address, int backlog);

#endif
