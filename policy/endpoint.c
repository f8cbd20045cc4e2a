#include "policy/endpoint.h"

#include <stdlib.h>
#include <string.h>

#include "base/format.h"
#include "base/sockets.h"
#include "base/text.h"
#include "grammar/http.h"
#include "policy/pattern.h"

struct range {
	uint8_t bytes[16];
	unsigned bits;
};

static const struct range private_v4[] = {
	{ { 0 }, 8 },          /* this host */
	{ { 10 }, 8 },         /* private */
	{ { 100, 64 }, 10 },   /* carrier NAT */
	{ { 127 }, 8 },        /* loopback */
	{ { 169, 254 }, 16 },  /* link-local */
	{ { 172, 16 }, 12 },   /* private */
	{ { 192, 0, 0 }, 24 }, /* protocol assignments */
	{ { 192, 168 }, 16 },  /* private */
	{ { 198, 18 }, 15 },   /* benchmarks */
	{ { 224 }, 3 },        /* multicast, reserved and broadcast */
};

static const struct range global_v6 = { { 0x20 }, 3 };
/* Teredo and 6to4, which hold an IPv4 address that could be any. */
static const struct range tunnelled_v6[] = { { { 0x20, 0x01 }, 32 }, { { 0x20, 0x02 }, 16 } };
static const struct range mapped_v4 = { { [10] = 0xff, 0xff }, 96 };
static const struct range translated_v4 = { { 0x00, 0x64, 0xff, 0x9b }, 96 };

static bool in_ranges(const uint8_t *bytes, const struct range *ranges, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		unsigned whole = ranges[i].bits / 8, rest = ranges[i].bits % 8;
		if (memcmp(bytes, ranges[i].bytes, whole) == 0 &&
		    (!rest || (bytes[whole] ^ ranges[i].bytes[whole]) >> (8 - rest) == 0))
			return true;
	}
	return false;
}

bool address_is_public(const struct inet_address *address)
{
	const uint8_t *bytes = address->bytes;
	if (!address->v6)
		return !in_ranges(bytes, private_v4, COUNT_OF(private_v4));
	if (in_ranges(bytes, &mapped_v4, 1) || in_ranges(bytes, &translated_v4, 1))
		return !in_ranges(bytes + 12, private_v4, COUNT_OF(private_v4));
	return in_ranges(bytes, &global_v6, 1) &&
	       !in_ranges(bytes, tunnelled_v6, COUNT_OF(tunnelled_v6));
}

void endpoint_of_address(const struct inet_address *address, struct endpoint *endpoint)
{
	bool mapped = address->v6 && in_ranges(address->bytes, &mapped_v4, 1);
	*endpoint = (struct endpoint){ .is_address = true, .port = address->port };
	struct inet_address v4 = { 0 };
	memcpy(v4.bytes, address->bytes + 12, 4);
	inet_spell(mapped ? &v4 : address, endpoint->host);
}

bool address_of_endpoint(const struct endpoint *endpoint, struct inet_address *address)
{
	*address =
		(struct inet_address){ .v6 = strchr(endpoint->host, ':'), .port = endpoint->port };
	return inet_pton(address->v6 ? AF_INET6 : AF_INET, endpoint->host, address->bytes) == 1;
}

bool endpoint_is_private(const struct endpoint *endpoint)
{
	struct inet_address address;
	return address_of_endpoint(endpoint, &address) && !address_is_public(&address);
}

bool endpoint_is_loopback(const struct endpoint *endpoint)
{
	struct inet_address address;
	return address_of_endpoint(endpoint, &address) ? inet_is_loopback(&address)
						       : !strcmp(endpoint->host, "localhost");
}

bool endpoint_in_network(const struct endpoint *endpoint, const char *network)
{
	struct inet_address address, base;
	struct endpoint first = { 0 };
	int length = (int)strcspn(network, "/");
	char *end = NULL;
	unsigned long bits = network[length] ? strtoul(network + length + 1, &end, 10) : 0;
	format_into(first.host, sizeof(first.host), "%.*s", length, network);
	if (!end || *end || end == network + length + 1 || !address_of_endpoint(&first, &base) ||
	    !address_of_endpoint(endpoint, &address) || address.v6 != base.v6 ||
	    bits > (base.v6 ? 128 : 32))
		return false;
	struct range range = { .bits = (unsigned)bits };
	memcpy(range.bytes, base.bytes, sizeof(range.bytes));
	return in_ranges(address.bytes, &range, 1);
}

bool endpoint_untranslate(const struct endpoint *endpoint, struct endpoint *v4)
{
	struct inet_address address, held = { .port = endpoint->port };
	if (!address_of_endpoint(endpoint, &address) || !address.v6 ||
	    !in_ranges(address.bytes, &translated_v4, 1))
		return false;
	memcpy(held.bytes, address.bytes + 12, 4);
	endpoint_of_address(&held, v4);
	return true;
}

/* A name that is not an address here must not become one in the resolver, past the rules. */
static bool settle_address(struct endpoint *endpoint)
{
	struct inet_address address;
	if (!address_of_endpoint(endpoint, &address))
		return !address.v6 &&
		       !http_name_is_numeric(endpoint->host + strspn(endpoint->host, "*."));
	endpoint_of_address(&address, endpoint);
	return true;
}

bool endpoint_parse_pattern(const char *text, struct endpoint *endpoint)
{
	struct http_authority parts;
	if (!http_scan_authority(text, &parts))
		return false;
	size_t length = parts.host.length;
	if (parts.host.text[length - 1] == '.')
		length--;
	uint64_t port = parts.port.text ? number_at(parts.port.text, 10, NULL) : 0;
	if (length > HOST_NAME_LIMIT || port > UINT16_MAX || (parts.port.text && port == 0))
		return false;

	*endpoint = (struct endpoint){ .port = (uint16_t)port };
	for (size_t i = 0; i < length; i++)
		endpoint->host[i] = (char)fold_ascii((unsigned char)parts.host.text[i]);
	return settle_address(endpoint);
}

bool endpoint_parse(const char *text, struct endpoint *endpoint)
{
	return text[0] != '*' && endpoint_parse_pattern(text, endpoint);
}

const char *endpoint_text(struct arena *arena, const struct endpoint *endpoint)
{
	if (strchr(endpoint->host, ':'))
		return arena_printf(arena, "[%s]:%u", endpoint->host, endpoint->port);
	return arena_printf(arena, "%s:%u", endpoint->host, endpoint->port);
}
