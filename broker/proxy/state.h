/* What the listener and the connections of one proxy share. */
#ifndef LANDSTRIP_PROXY_STATE_H
#define LANDSTRIP_PROXY_STATE_H

#include <stdatomic.h>

#include "broker/proxy/reporter.h"
#include "broker/proxy/upstream.h"
#include "broker/proxy/vault.h"

#define PROXY_USER "landstrip"

struct server_limits {
	int connections;
	int request_milliseconds; /* for a client to say what it wants, and for a server to answer */
	int idle_milliseconds;
};

struct server {
	const struct network *network;
	struct upstreams upstreams;
	struct vault vault;
	struct server_limits limits;
	struct reporter reporter;
	socket_fd listener;
	uint16_t port;
	const char *token, *login;
	atomic_int connections;
};

#endif
