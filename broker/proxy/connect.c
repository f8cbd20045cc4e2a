/* `landstrip proxy --connect`: standard input and output as a tunnel, for ssh's ProxyCommand. */
#include "broker/proxy/client.h"

#include <stdlib.h>
#include <string.h>

#include "broker/proxy/dial.h"
#include "broker/proxy/upstream.h"

enum { PIECE_SIZE = 32 * 1024, STANDARD_INPUT = 0 };

static void copy_input(void *argument)
{
	struct wire wire = *(const struct wire *)argument;
	char piece[PIECE_SIZE];
	for (long count; (count = stream_read(STANDARD_INPUT, piece, sizeof(piece))) > 0;) {
		wire_allow(&wire, INT32_MAX);
		if (!wire_write(&wire, piece, (size_t)count))
			break;
	}
	shutdown(wire.socket, SHUT_WR);
}

static void copy_output(struct wire wire)
{
	char piece[PIECE_SIZE];
	size_t count;
	do {
		wire_allow(&wire, INT32_MAX);
		count = wire_receive(&wire, piece, sizeof(piece), 0);
	} while (count && !host_write(HOST_STDOUT, piece, count));
}

/* ssh gives an IPv6 address without brackets, so the last colon is always the port's. */
static bool parse_target(struct arena *arena, const char *text, struct endpoint *target)
{
	const char *colon = strrchr(text, ':');
	if (colon && *text != '[' && colon != strchr(text, ':'))
		text = arena_printf(arena, "[%.*s]%s", (int)(colon - text), text, colon);
	return endpoint_parse(text, target) && target->port;
}

bool proxy_connect(struct arena *arena, const char *text, struct failure *failure)
{
	struct upstreams upstreams;
	struct endpoint target;
	struct wire wire = { 0 };
	if (!parse_target(arena, text, &target))
		return fail(failure, CODE_USAGE_ERROR, "--connect takes HOST:PORT, not '%.200s'",
			    text);
	server_process_prepare();
	if (!sockets_start(failure) || !upstreams_find(arena, "", &upstreams, failure))
		return false;
	const struct upstream *proxy = upstream_for(&upstreams, &target, true);
	if (!dial_connect(dial_resolve(arena, proxy ? &proxy->endpoint : &target), INT32_MAX,
			  &wire) ||
	    (proxy && !upstream_open_tunnel(arena, proxy, &wire, &target)))
		return fail_setup(failure, "proxy",
				  "no connection to %s; is it up, and in network.allowedDomains?",
				  endpoint_text(arena, &target));
	if (!thread_start(copy_input, &wire))
		return fail_setup(failure, "proxy", "the proxy cannot start a thread");
	copy_output(wire);
	/* The other thread may still be waiting for input. */
	_Exit(0);
}
