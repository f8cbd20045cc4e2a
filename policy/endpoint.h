/* Hosts and ports in the one spelling that rules, traps and connections all use. */
#ifndef LANDSTRIP_PROXY_ENDPOINT_H
#define LANDSTRIP_PROXY_ENDPOINT_H

#include "policy/network.h"

enum { HOST_NAME_LIMIT = 253 };

struct endpoint {
	/* Lower case, with no trailing dot; an address as inet_spell spells it. */
	char host[HOST_NAME_LIMIT + 1];
	bool is_address;
	uint16_t port; /* 0 if none was given */
};

/* "name", "name:443", "[::1]:443" or "::1". */
bool endpoint_parse(const char *text, struct endpoint *endpoint);
/* The same, and "*" or "*.name" for the host. */
bool endpoint_parse_pattern(const char *text, struct endpoint *endpoint);
/* False for a name. */
bool address_of_endpoint(const struct endpoint *endpoint, struct inet_address *address);
void endpoint_of_address(const struct inet_address *address, struct endpoint *endpoint);
/* "name:443" or "[::1]:443". */
const char *endpoint_text(struct arena *arena, const struct endpoint *endpoint);

/* False for loopback, private, link-local and whatever else does not lead to the Internet. */
bool address_is_public(const struct inet_address *address);
/* Whether it is an address, and not a public one. */
bool endpoint_is_private(const struct endpoint *endpoint);
/* Whether it is "localhost", or an address of loopback. */
bool endpoint_is_loopback(const struct endpoint *endpoint);
/* Whether it is an address in a network such as "10.0.0.0/8". */
bool endpoint_in_network(const struct endpoint *endpoint, const char *network);
/* False unless it is a NAT64 address, which leads to the IPv4 address that it holds. */
bool endpoint_untranslate(const struct endpoint *endpoint, struct endpoint *v4);

#endif
