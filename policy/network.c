#include "policy/network.h"

#include <string.h>

#include "base/format.h"
#include "base/text.h"

static const uint8_t zeros[16];

/* An IPv4 address written as IPv6 reaches the same host. */
static const uint8_t *ipv4_part(const struct inet_address *address)
{
	static const uint8_t mapped[12] = { [10] = 0xff, [11] = 0xff };
	if (!address->v6)
		return address->bytes;
	return memcmp(address->bytes, mapped, sizeof(mapped)) ? NULL : address->bytes + 12;
}

/* The first of the longest runs of two or more groups that are zero. `*start` is 8 with none. */
static size_t longest_zeros(const uint8_t *bytes, size_t *start)
{
	size_t longest = 1;
	*start = 8;
	for (size_t i = 0, run = 0; i < 8; i++) {
		run = bytes[2 * i] || bytes[2 * i + 1] ? 0 : run + 1;
		if (run > longest)
			*start = i + 1 - (longest = run);
	}
	return longest;
}

void inet_spell(const struct inet_address *address, char text[INET_TEXT_SIZE])
{
	size_t start, zero_count = longest_zeros(address->bytes, &start), length = 0;
	const uint8_t *v4 = ipv4_part(address);
	const char *prefix = !address->v6 ? "" : v4 ? "::ffff:" : "::";
	if (!v4 && !start && zero_count == 6)
		v4 = address->bytes + 12;
	if (v4)
		format_into(text, INET_TEXT_SIZE, "%s%d.%d.%d.%d", prefix, v4[0], v4[1], v4[2],
			    v4[3]);
	for (size_t i = 0; !v4 && i < 8; i += i == start ? zero_count : 1) {
		bool first = !i || i == start + zero_count;
		length += i == start ? format_into(text + length, INET_TEXT_SIZE - length, "::")
				     : format_into(text + length, INET_TEXT_SIZE - length, "%s%x",
						   first ? "" : ":",
						   (unsigned)(address->bytes[2 * i] << 8 |
							      address->bytes[2 * i + 1]));
	}
}

bool inet_is_loopback(const struct inet_address *address)
{
	const uint8_t *v4 = ipv4_part(address);
	return v4 ? v4[0] == 127 : !memcmp(address->bytes, zeros, 15) && address->bytes[15] == 1;
}

bool inet_is_wildcard(const struct inet_address *address)
{
	const uint8_t *v4 = ipv4_part(address);
	return v4 ? !memcmp(v4, zeros, 4) : !memcmp(address->bytes, zeros, sizeof(zeros));
}

bool inet_may_receive(const struct inet_address *bound, const struct inet_address *to)
{
	const uint8_t *bound_v4 = ipv4_part(bound), *to_v4 = ipv4_part(to);
	if (bound->port != to->port || (bound_v4 && !to_v4))
		return false;
	if (inet_is_wildcard(bound))
		return true;
	return bound_v4 ? !memcmp(bound_v4, to_v4, 4)
			: !to_v4 && !memcmp(bound->bytes, to->bytes, sizeof(to->bytes));
}

bool network_serves(const struct network *network)
{
	return network->allow_local_binding || network->allow_own_sockets;
}

static bool lists_port(const struct network *network, uint16_t port)
{
	for (size_t i = 0; i < network->local_ports.count; i++)
		if (number_at(network->local_ports.items[i], 10, NULL) == port)
			return true;
	return false;
}

bool network_allows(const struct network *network, enum operation operation,
		    const struct inet_address *address, bool tcp)
{
	if (network->allow_all)
		return true;
	if (operation == OP_BIND)
		return network_serves(network) &&
		       (inet_is_loopback(address) || inet_is_wildcard(address));
	if (!inet_is_loopback(address))
		return false;
	if (network->allow_local_binding || lists_port(network, address->port))
		return true;
	return tcp && address->port &&
	       (address->port == network->http_proxy_port ||
		address->port == network->socks_proxy_port);
}

bool network_allows_abstract(const struct network *network, enum operation operation,
			     const char *name)
{
	/* An abstract name cannot be listed in a policy, so these launchers never open. */
	static const char launchers[] =
		"/dbus- /dbus/ containerd-shim /org/freedesktop/systemd1 /com/ubuntu/upstart";
	if (words_match(launchers, name, text_holds))
		return false;
	return opens_all_unix_sockets(network) ||
	       (operation == OP_BIND && network->allow_own_sockets);
}
