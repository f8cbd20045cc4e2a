/* Resolving a name, and connecting to the very addresses that were checked. */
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

#endif
