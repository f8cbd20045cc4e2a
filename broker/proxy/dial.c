#include "broker/proxy/dial.h"

#include <string.h>

/* How long an address may stay silent while there is another to try. */
enum { FALLBACK_MILLISECONDS = 4000, ADDRESS_LIMIT = 16 };

union socket_address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

static struct inet_address address_of(const struct addrinfo *answer, uint16_t port)
{
	union socket_address found;
	struct inet_address address = { .v6 = answer->ai_family == AF_INET6, .port = port };
	memcpy(&found, answer->ai_addr, address.v6 ? sizeof(found.v6) : sizeof(found.v4));
	if (address.v6)
		memcpy(address.bytes, &found.v6.sin6_addr, sizeof(found.v6.sin6_addr));
	else
		memcpy(address.bytes, &found.v4.sin_addr, sizeof(found.v4.sin_addr));
	return address;
}

struct addresses dial_resolve(struct arena *arena, const struct endpoint *endpoint)
{
	struct addrinfo hints = { .ai_socktype = SOCK_STREAM,
				  .ai_flags = endpoint->is_address ? AI_NUMERICHOST : 0 };
	struct addrinfo *answers;
	struct addresses found = { 0 };
	/* No resolver gets a say in what "localhost" means. */
	if (!endpoint->is_address && endpoint_is_loopback(endpoint)) {
		found = (struct addresses){ arena_array(arena, struct inet_address, 2), 2 };
		found.items[0] = (struct inet_address){ false, { 127, 0, 0, 1 }, endpoint->port };
		found.items[1] = (struct inet_address){ true, { [15] = 1 }, endpoint->port };
		return found;
	}
	if (getaddrinfo(endpoint->host, NULL, &hints, &answers) != 0)
		return found;
	for (const struct addrinfo *at = answers; at && found.count < ADDRESS_LIMIT;
	     at = at->ai_next)
		if (at->ai_family == AF_INET || at->ai_family == AF_INET6)
			*arena_push(arena, found.items, found.count) =
				address_of(at, endpoint->port);
	freeaddrinfo(answers);
	return found;
}

static socklen_t socket_address_of(const struct inet_address *address, union socket_address *out)
{
	memset(out, 0, sizeof(*out));
	if (address->v6) {
		out->v6.sin6_family = AF_INET6;
		out->v6.sin6_port = htons(address->port);
		memcpy(&out->v6.sin6_addr, address->bytes, sizeof(out->v6.sin6_addr));
		return sizeof(out->v6);
	}
	out->v4.sin_family = AF_INET;
	out->v4.sin_port = htons(address->port);
	memcpy(&out->v4.sin_addr, address->bytes, sizeof(out->v4.sin_addr));
	return sizeof(out->v4);
}

bool dial_listen(socket_fd socket, struct inet_address *address, int backlog)
{
	union socket_address own;
	socklen_t size = socket_address_of(address, &own);
	if (bind(socket, &own.any, size) || listen(socket, backlog) ||
	    getsockname(socket, &own.any, &size))
		return false;
	address->port = ntohs(address->v6 ? own.v6.sin6_port : own.v4.sin_port);
	return true;
}

static bool finish_connecting(const struct wire *wire)
{
	int error = 0;
	socklen_t size = sizeof(error);
	return socket_must_wait() && wire_wait(wire, POLLOUT) &&
	       getsockopt(wire->socket, SOL_SOCKET, SO_ERROR, (char *)&error, &size) == 0 && !error;
}

static bool connect_to(const struct inet_address *address, struct wire *wire)
{
	union socket_address peer;
	socklen_t size = socket_address_of(address, &peer);
	socket_fd made = socket(peer.any.sa_family, SOCK_STREAM, 0);
	if (made == NO_SOCKET)
		return false;
	if (wire_adopt(wire, made) &&
	    (connect(made, &peer.any, size) == 0 || finish_connecting(wire)))
		return true;
	socket_close(made);
	wire->socket = NO_SOCKET;
	return false;
}

bool dial_connect(struct addresses addresses, int milliseconds, struct wire *wire)
{
	for (size_t i = 0; i < addresses.count; i++) {
		wire_allow(wire, i + 1 < addresses.count ? FALLBACK_MILLISECONDS : milliseconds);
		if (connect_to(&addresses.items[i], wire)) {
			wire_allow(wire, milliseconds);
			return true;
		}
	}
	return false;
}
