#include "broker/proxy/server.h"

#include <stdlib.h>

#include "broker/proxy/dial.h"
#include "broker/proxy/request.h"

enum { BACKLOG = 1024, ACCEPT_RETRY_MILLISECONDS = 50 };

static const struct server_limits default_limits = {
	.connections = 1024,
	.request_milliseconds = 30 * 1000,
	.idle_milliseconds = 15 * 60 * 1000,
};

struct arrival {
	struct server *server;
	socket_fd client;
};

static bool listen_on_loopback(struct server *server, uint16_t port, struct failure *failure)
{
	struct inet_address address = { false, { 127, 0, 0, 1 }, port };
	server->listener = socket(AF_INET, SOCK_STREAM, 0);
	if (server->listener == NO_SOCKET)
		return fail_setup(failure, "proxy", "the proxy cannot make a TCP socket");
	socket_claim_port(server->listener);
	if (dial_listen(server->listener, &address, BACKLOG)) {
		server->port = address.port;
		return true;
	}
	socket_close(server->listener);
	return fail_setup(failure, "proxy", "the proxy cannot listen on 127.0.0.1:%u; %s", port,
			  port ? "is the port in use?" : "is the loopback interface up?");
}

bool server_open(struct arena *arena, const struct ir *ir, uint16_t port, struct server *server,
		 struct failure *failure)
{
	const struct network *network = &ir->network;
	struct strings parent = network->parent_proxy;
	server->network = network;
	server->limits = default_limits;
	/* Each takes two descriptors, and a quarter are left for lookups and for those that wait. */
	if (server->limits.connections > server_descriptor_limit() * 3 / 8)
		server->limits.connections = server_descriptor_limit() * 3 / 8;
	if (!sockets_start(failure) || !domain_check_entries(network, failure) ||
	    !upstreams_find(arena, parent.count ? parent.items[0] : "", &server->upstreams,
			    failure) ||
	    !vault_open(arena, &ir->environment, &server->vault, failure) ||
	    !(server->token = secret_new(arena, failure)))
		return false;
	server->login = basic_credentials(arena, PROXY_USER, server->token);
	return listen_on_loopback(server, port, failure);
}

static void serve_arrival(void *argument)
{
	struct arrival arrival = *(struct arrival *)argument;
	free(argument);
	proxy_connection_serve(arrival.server, arrival.client, (struct trap_process){ 0 });
	arrival.server->connections--;
}

static void admit(struct server *server, socket_fd client)
{
	struct arrival *arrival = malloc(sizeof(*arrival));
	server->connections++;
	if (arrival) {
		*arrival = (struct arrival){ server, client };
		if (thread_start(serve_arrival, arrival))
			return;
	}
	server->connections--;
	free(arrival);
	socket_close(client);
}

/* Clients over the limit wait in the kernel's queue, as do those for which descriptors ran out. */
static void accept_forever(void *argument)
{
	struct server *server = argument;
	for (;;) {
		socket_fd client = server->connections < server->limits.connections
					   ? accept(server->listener, NULL, NULL)
					   : NO_SOCKET;
		if (client == NO_SOCKET)
			sleep_milliseconds(ACCEPT_RETRY_MILLISECONDS);
		else
			admit(server, client);
	}
}

bool server_start(struct arena *arena, struct server *server, struct failure *failure)
{
	reporter_prepare(arena, &server->reporter);
	return thread_start(accept_forever, server) ||
	       fail_setup(failure, "proxy", "the proxy cannot start a thread");
}
