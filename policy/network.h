/* Verdicts on addresses that are not paths. */
#ifndef LANDSTRIP_POLICY_NETWORK_H
#define LANDSTRIP_POLICY_NETWORK_H

#include "policy/decide.h"

struct inet_address {
	bool v6;
	uint8_t bytes[16]; /* the first four for IPv4 */
	uint16_t port;
};

bool inet_is_loopback(const struct inet_address *address);
/* OP_CONNECT or OP_BIND. */
bool network_allows(const struct network *network, enum operation operation,
		    const struct inet_address *address, bool tcp);
/* `name` is without its leading NUL. */
bool network_allows_abstract(const struct network *network, const char *name);

#endif
