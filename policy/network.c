#include "policy/network.h"

#include <string.h>

static const uint8_t zeros[16];

/* An IPv4 address written as IPv6 reaches the same host. */
static const uint8_t *ipv4_part(const struct inet_address *address)
{
	static const uint8_t mapped[12] = { [10] = 0xff, [11] = 0xff };
	if (!address->v6)
		return address->bytes;
	return memcmp(address->bytes, mapped, sizeof(mapped)) ? NULL : address->bytes + 12;
}

bool inet_is_loopback(const struct inet_address *address)
{
	const uint8_t *v4 = ipv4_part(address);
	return v4 ? v4[0] == 127 : !memcmp(address->bytes, zeros, 15) && address->bytes[15] == 1;
}

bool network_allows(const struct network *network, enum operation operation,
		    const struct inet_address *address, bool tcp)
{
	if (network->allow_all)
		return true;
	if (!inet_is_loopback(address))
		return false;
	if (network->allow_local_binding)
		return true;
	return operation == OP_CONNECT && tcp && address->port &&
	       (address->port == network->http_proxy_port ||
		address->port == network->socks_proxy_port);
}

bool network_allows_abstract(const struct network *network, const char *name)
{
	/* An abstract name cannot be listed in a policy, so these launchers never open. */
	static const char *const launchers[] = { "/dbus-", "/dbus/", "containerd-shim",
						 "/org/freedesktop/systemd1",
						 "/com/ubuntu/upstart" };
	for (size_t i = 0; i < COUNT_OF(launchers); i++)
		if (strstr(name, launchers[i]))
			return false;
	return opens_all_unix_sockets(network);
}
