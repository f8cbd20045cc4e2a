/* Tells the command's own servers from those outside, so that the narrowest key is learned. */
#include "compiler/learn/learn.h"

#include "compiler/analysis/address.h"
#include "compiler/analysis/names.h"

static void take_port(struct learning *learning, enum operation operation, unsigned port)
{
	const char *text = arena_printf(learning->arena, "%u", port);
	if (!port) {
		learning->unknown_ports += operation == OP_BIND;
		return;
	}
	/* A listen names the port that the kernel chose. With UDP, the first use of it does. */
	bool chosen = learning->unknown_ports && port >= FIRST_CHOSEN_PORT &&
		      !keyset_has_text(&learning->bound, text);
	learning->unknown_ports -= chosen;
	keyset_add_text(operation == OP_BIND || chosen ? &learning->bound : &learning->connected,
			text);
}

bool learn_take_address(struct learning *learning, enum operation operation, const char *target)
{
	struct network local = { .allow_local_binding = true, .allow_all_unix_sockets = true };
	struct endpoint endpoint;
	struct inet_address address;
	if (*target == '@') {
		if (!network_allows_abstract(&local, operation, target + 1))
			return false;
		keyset_add_text(operation == OP_BIND ? &learning->bound : &learning->connected,
				target);
	} else if (address_parse(learning->arena, target, &endpoint) &&
		   address_of(&endpoint, &address) &&
		   network_allows(&local, operation, &address, true)) {
		take_port(learning, operation, address.port);
	} else {
		learning->whole_network = true;
	}
	learning->own_sockets |= operation == OP_BIND;
	return true;
}

struct strings learn_outside_peers(const struct learning *learning)
{
	struct strings peers = { 0 };
	for (size_t i = 0; i < learning->connected.count; i++)
		if (!keyset_has_text(&learning->bound, keyset_text(&learning->connected, i)))
			strings_add(learning->arena, &peers, keyset_text(&learning->connected, i));
	return peers;
}
