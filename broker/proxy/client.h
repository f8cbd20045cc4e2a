/* What a command is told of its proxy, and `proxy --connect`. */
#ifndef LANDSTRIP_PROXY_CLIENT_H
#define LANDSTRIP_PROXY_CLIENT_H

#include "broker/proxy/vault.h"

struct proxy_address {
	uint16_t port;
	const char *token;
	struct vault vault; /* its stand-ins, and no key */
};

/* NAME=value for the proxy's URL, and for each credential. */
struct strings proxy_variables(struct arena *arena, const struct network *network,
			       const struct proxy_address *address);
/* Adds those for Java and git's ssh, which read no others, and need them where no supervisor is. */
void proxy_add_tool_variables(struct arena *arena, const struct ir *ir,
			      const struct proxy_address *address, struct strings *list);

/* Joins the standard streams to HOST:PORT. Returns only on failure. */
bool proxy_connect(struct arena *arena, const char *text, struct failure *failure);

#endif
