/* Tells the command's own servers from those outside, so that the narrowest key is learned. */
#include "compiler/learn/learn.h"

#include "compiler/analysis/address.h"
#include "compiler/analysis/names.h"

static void take_port(struct lesson *lesson, enum operation operation, unsigned port)
{
	const char *text = arena_printf(lesson->arena, "%u", port);
	if (!port) {
		lesson->unknown_ports += operation == OP_BIND;
		return;
	}
	/* A listen names the port that the kernel chose. With UDP, the first use of it does. */
	bool chosen = lesson->unknown_ports && port >= FIRST_CHOSEN_PORT &&
		      !keyset_has_text(&lesson->bound, text);
	lesson->unknown_ports -= chosen;
	keyset_add_text(operation == OP_BIND || chosen ? &lesson->bound : &lesson->connected, text);
}

bool lesson_take_address(struct lesson *lesson, enum operation operation, const char *target)
{
	struct network local = { .allow_local_binding = true, .allow_all_unix_sockets = true };
	struct authority authority;
	struct inet_address address;
	lesson->bound.arena = lesson->connected.arena = lesson->arena;
	if (*target == '@') {
		if (!network_allows_abstract(&local, operation, target + 1))
			return false;
		keyset_add_text(operation == OP_BIND ? &lesson->bound : &lesson->connected, target);
	} else if (address_parse(lesson->arena, target, &authority) &&
		   address_of(lesson->arena, &authority, &address) &&
		   network_allows(&local, operation, &address, true)) {
		take_port(lesson, operation, address.port);
	} else {
		lesson->whole_network = true;
	}
	lesson->own_sockets |= operation == OP_BIND;
	return true;
}

struct strings lesson_outside_peers(const struct lesson *lesson)
{
	struct strings peers = { 0 };
	for (size_t i = 0; i < lesson->connected.count; i++)
		if (!keyset_has_text(&lesson->bound, keyset_text(&lesson->connected, i)))
			strings_add(lesson->arena, &peers, keyset_text(&lesson->connected, i));
	return peers;
}
