/* The domain proxy: one loopback port that speaks HTTP and SOCKS5, with a thread for each client. */
#ifndef LANDSTRIP_PROXY_SERVER_H
#define LANDSTRIP_PROXY_SERVER_H

#include <stdatomic.h>

#include "broker/proxy/reporter.h"
#include "broker/proxy/tls.h"
#include "broker/proxy/upstream.h"

#define PROXY_USER "landstrip"

struct server_limits {
	int connections;
	int request_milliseconds; /* for a client to say what it wants, and for a server to answer */
	int idle_milliseconds;
};

/* What the listener and the connections share. */
struct server {
	const struct network *network;
	struct upstreams upstreams;
	struct vault vault;
	struct server_limits limits;
	struct reporter reporter;
	socket_fd listener;
	uint16_t port;
	int agent; /* from agent_hold */
	const char *token, *login;
	atomic_int connections;
};

/* Fills in all but the reporter, and listens. Port 0 is any free one. */
bool server_open(struct arena *arena, const struct ir *ir, uint16_t port, struct server *server,
		 struct failure *failure);
/* Serves from other threads for as long as the process lives. */
bool server_start(struct arena *arena, struct server *server, struct failure *failure);

/* Gives each call of broker/proxy_call.h a thread, and returns when the proxy socket is closed. */
void proxy_calls_serve(struct server *server, int proxy_socket);
/* Serves one client, and closes its socket. */
void proxy_connection_serve(struct server *server, socket_fd client, struct trap_process process);

#endif
