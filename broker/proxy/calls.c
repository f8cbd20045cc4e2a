/* The proxy's side of broker/proxy_call.h. */
#include "broker/proxy/server.h"

#include <errno.h>
#include <stdlib.h>

#include "base/posix/passing.h"
#include "broker/proxy/agent.h"
#include "broker/proxy/directory.h"
#include "broker/proxy/reach.h"
#include "broker/proxy/relay.h"
#include "broker/proxy_call.h"

enum { BACKLOG = 16, FULL_RETRY_MILLISECONDS = 50 };

struct call {
	struct directory *directory;
	uint8_t kind;
	/* Its client is the supervisor, whose hanging up withdraws a query. */
	struct proxy_connection connection;
	struct proxy_call_request request;
	struct wire listener;
	struct inet_address address; /* the listener's */
};

static bool open_listener(struct call *call)
{
	socket_fd made = socket(AF_INET, SOCK_STREAM, 0);
	call->address = (struct inet_address){ .bytes = { 127, 0, 0, 1 } };
	return made != NO_SOCKET && wire_adopt(&call->listener, made) &&
	       dial_listen(made, &call->address, BACKLOG);
}

/* Returns whether there was no error. The supervisor may have stopped waiting, which is none. */
static bool answer(struct call *call, int error)
{
	struct proxy_call_answer message = { error, call->address.port };
	wire_allow(&call->connection.client, call->connection.server->limits.request_milliseconds);
	wire_write(&call->connection.client, &message, sizeof(message));
	return !error;
}

/* Any process of this machine can connect to the port, so all but the command's socket is shut out. */
static socket_fd accept_command(struct call *call)
{
	struct sockaddr_in expected, peer = { 0 };
	if (!wire_read(&call->connection.client, &expected, sizeof(expected)))
		return NO_SOCKET;
	wire_allow(&call->listener, call->connection.server->limits.request_milliseconds);
	while (wire_wait(&call->listener, POLLIN)) {
		socklen_t size = sizeof(peer);
		socket_fd client = accept(call->listener.socket, (struct sockaddr *)&peer, &size);
		if (client == NO_SOCKET)
			break;
		if (peer.sin_port == expected.sin_port &&
		    peer.sin_addr.s_addr == expected.sin_addr.s_addr)
			return client;
		socket_close(client);
	}
	return NO_SOCKET;
}

static int error_of(enum outcome outcome, int if_unreachable)
{
	if (outcome != UNREACHABLE)
		return outcome == REFUSED ? EACCES : 0;
	return socket_ran_out() ? ENOBUFS : if_unreachable;
}

static bool reach_for_command(struct call *call, bool is_for_us)
{
	struct proxy_connection *connection = &call->connection;
	int error = is_for_us ? 0 : error_of(reach_judge(connection), EHOSTUNREACH);
	if (!error && !open_listener(call))
		error = ENOBUFS;
	return answer(call, error) &&
	       answer(call, is_for_us ? 0 : error_of(reach_dial(connection), ECONNREFUSED));
}

static const char *path_or_null(char path[PROXY_CALL_PATH_SIZE])
{
	path[PROXY_CALL_PATH_SIZE - 1] = '\0';
	return *path ? path : NULL;
}

static void serve_connection(struct call *call)
{
	struct proxy_connection *connection = &call->connection;
	struct proxy_call_request *request = &call->request;
	struct server *server = connection->server;
	connection->process = (struct trap_process){ request->pid, path_or_null(request->exe),
						     path_or_null(request->cwd) };
	connection->target = directory_target(&connection->arena, call->directory, &request->to);
	connection->tunnel = true;
	/* A client that does know of the proxy comes this way too, so that its traps name it. */
	bool to_proxy = inet_is_loopback(&request->to) && request->to.port == server->port;
	bool to_resolver = connection->target.is_address && request->to.port == DNS_PORT;
	const struct credential_rule *route = swap_rule_for(server, &connection->target);
	socket_fd client = reach_for_command(call, to_proxy || to_resolver || route)
				   ? accept_command(call)
				   : NO_SOCKET;
	wire_close(&call->listener);
	wire_close(&connection->client);
	arena_free(&connection->arena);
	if (client == NO_SOCKET)
		return;
	if (to_proxy) {
		proxy_connection_serve(server, client, connection->process);
	} else if (wire_adopt(&connection->client, client) && to_resolver) {
		directory_serve_stream(call->directory, &connection->client);
	} else if (route) {
		proxy_connection_end(connection, route);
		wire_close_gently(&connection->client);
	} else {
		wire_relay(&connection->client, &connection->remote, NULL,
			   server->limits.idle_milliseconds);
	}
}

/* Only connections wait, each in its own thread. A resolver would take a wait for a missing name. */
static void serve_in_turn(struct call *call)
{
	struct server *server = call->connection.server;
	while (++server->connections > server->limits.connections) {
		server->connections--;
		if (wire_hung_up(&call->connection.client))
			return;
		sleep_milliseconds(FULL_RETRY_MILLISECONDS);
	}
	serve_connection(call);
	server->connections--;
}

static void finish(struct call *call)
{
	wire_close(&call->connection.remote);
	wire_close(&call->connection.client);
	arena_free(&call->connection.arena);
	free(call);
}

static void run_proxy_call(void *argument)
{
	struct call *call = argument;
	struct wire *client = &call->connection.client;
	wire_allow(client, call->connection.server->limits.request_milliseconds);
	if (call->kind == PROXY_CALL_LOOKUP)
		directory_serve_packets(call->directory, client);
	else if (call->kind == PROXY_CALL_AGENT)
		agent_serve(call->connection.server->agent, client);
	else if (call->kind == PROXY_CALL_END)
		reporter_release(&call->connection.server->reporter);
	else if (wire_read(client, &call->request, sizeof(call->request)))
		serve_in_turn(call);
	finish(call);
}

static void start_proxy_call(struct server *server, struct directory *directory, uint8_t kind,
			     int channel)
{
	struct call *call = calloc(1, sizeof(*call));
	if (!call) {
		socket_close(channel);
		return;
	}
	call->directory = directory;
	call->kind = kind;
	call->connection.server = server;
	call->connection.remote.socket = call->listener.socket = NO_SOCKET;
	if (!wire_adopt(&call->connection.client, channel) || !thread_start(run_proxy_call, call))
		finish(call);
}

void proxy_calls_serve(struct server *server, int proxy_socket)
{
	/* The threads of proxy calls may outlast this function, so the arena is never freed. */
	static struct arena arena;
	struct directory *directory = NULL;
	uint8_t kind = 0;
	for (int channel; descriptor_receive(proxy_socket, &kind, &channel, 0);) {
		if (!directory)
			directory = directory_new(&arena, server);
		if (channel >= 0)
			start_proxy_call(server, directory, kind, channel);
	}
}
