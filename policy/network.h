/* Verdicts on addresses that are not paths. */
#ifndef LANDSTRIP_POLICY_NETWORK_H
#define LANDSTRIP_POLICY_NETWORK_H

#include "policy/decide.h"

struct inet_address {
	bool v6;
	uint8_t bytes[16]; /* the first four for IPv4 */
	uint16_t port;
};

/* The host as glibc's inet_ntop spells it. musl's differs, and would bring in all of printf. */
enum { INET_TEXT_SIZE = 46 };
void inet_spell(const struct inet_address *address, char text[INET_TEXT_SIZE]);

bool inet_is_loopback(const struct inet_address *address);
bool inet_is_wildcard(const struct inet_address *address);
/* Whether a socket that is bound to the one might get what is sent to the other. */
bool inet_may_receive(const struct inet_address *bound, const struct inet_address *to);
/* Whether the command may listen on loopback. */
bool network_serves(const struct network *network);
/*
 * OP_CONNECT or OP_BIND. Short of allowNetwork, a bind to the wildcard must be kept to loopback.
 * A connection to one of the sandbox's own sockets is allowed besides, which no address shows.
 */
bool network_allows(const struct network *network, enum operation operation,
		    const struct inet_address *address, bool tcp);
/* `name` is without its leading NUL. */
bool network_allows_abstract(const struct network *network, enum operation operation,
			     const char *name);

#endif
