/* One client of the proxy's port: the protocol that it speaks, its login and its request. */
#include "broker/proxy/server.h"

#include <string.h>

#include "broker/proxy/reach.h"
#include "broker/proxy/relay.h"
#include "broker/proxy/socks.h"

/* Clients that obey HTTP_PROXY send even the requests for a credential's URL through the proxy. */
static bool is_own_url(const struct server *server, const struct endpoint *target)
{
	return server->vault.count && target->port == server->port &&
	       !strcmp(target->host, "127.0.0.1");
}

static bool read_request(struct proxy_connection *connection, struct http_request *request)
{
	struct text head = { .arena = &connection->arena };
	enum head_result result = wire_read_head(&connection->client, &head);
	if (result == HEAD_TOO_LONG)
		return reach_reject(connection, "431 Request Header Fields Too Large",
				    "the request's head is over 64 KiB");
	if (result == HEAD_UNFINISHED)
		return reach_reject(connection, "408 Request Timeout",
				    "the request's head did not end");
	const char *problem = request_parse_head(&connection->arena, text_string(&head), request);
	if (!problem && !request->authority && !request->tunnel && !connection->server->vault.count)
		problem = "the target must be an http:// URL";
	return !problem || reach_reject(connection, "400 Bad Request", problem);
}

/* False if the client leaves or stays silent, or the server closes, as the client would see outside. */
static bool await_request(struct proxy_connection *connection)
{
	const struct server_limits *limits = &connection->server->limits;
	const struct wire *client = &connection->client, *remote = &connection->remote;
	struct pollfd wanted[] = { { client->socket, POLLIN, 0 }, { remote->socket, POLLIN, 0 } };
	char byte;
	do {
		if (remote->socket != NO_SOCKET &&
		    (wire_try_receive(remote, &byte, 1, MSG_PEEK) >= 0 || !socket_must_wait()))
			return false;
		wire_allow(&connection->client, limits->request_milliseconds);
		long count = wire_try_receive(client, &byte, 1, MSG_PEEK);
		if (count >= 0 || !socket_must_wait())
			return count > 0;
	} while (poll(wanted, COUNT_OF(wanted), limits->idle_milliseconds) > 0);
	return false;
}

void proxy_connection_end(struct proxy_connection *connection, const struct credential_rule *route)
{
	struct http_request request = { 0 };
	wire_allow(&connection->client, connection->server->limits.request_milliseconds);
	if (route && route->secure && !tls_accept(&connection->client))
		return;
	do
		arena_free(&connection->arena);
	while (await_request(connection) && read_request(connection, &request) && !request.tunnel &&
	       swap_serve(connection, route, &request));
}

/* After the client has been told that the tunnel is open. */
static void serve_tunnel(struct proxy_connection *connection)
{
	arena_free(&connection->arena);
	if (connection->remote.socket != NO_SOCKET)
		wire_relay(&connection->client, &connection->remote, NULL,
			   connection->server->limits.idle_milliseconds);
	else
		proxy_connection_end(connection,
				     swap_rule_for(connection->server, &connection->target));
}

/* Where the proxy reads the requests, it connects only once one has been judged. */
static enum outcome reach(struct proxy_connection *connection)
{
	return is_own_url(connection->server, &connection->target) ||
			       swap_rule_for(connection->server, &connection->target)
		       ? CONNECTED
		       : reach_target(connection);
}

static void serve_socks(struct proxy_connection *connection)
{
	static const enum socks_status statuses[] = { [CONNECTED] = SOCKS_GRANTED,
						      [REFUSED] = SOCKS_NOT_ALLOWED,
						      [UNREACHABLE] = SOCKS_UNREACHABLE };
	const char *login = socks_read_login(&connection->arena, &connection->client);
	if (!login ||
	    !socks_answer_login(&connection->client, secret_is(login, connection->server->login)))
		return;
	connection->tunnel = true;
	enum socks_status status =
		socks_read_target(&connection->arena, &connection->client, &connection->target);
	if (status == SOCKS_GRANTED)
		status = statuses[reach(connection)];
	if (socks_answer(&connection->client, status) && status == SOCKS_GRANTED)
		serve_tunnel(connection);
}

static void forward(struct proxy_connection *connection, struct http_request *request)
{
	connection->target = request->target;
	connection->tunnel = request->tunnel;
	enum outcome outcome = reach(connection);
	const struct upstream *upstream = connection->upstream;
	const char *proxy_fields = upstream && !upstream->socks ? upstream->fields : NULL;
	if (outcome != CONNECTED) {
		reach_explain(connection, outcome);
	} else if (request->tunnel) {
		if (wire_write_text(&connection->client,
				    "HTTP/1.1 200 Connection established\r\n\r\n"))
			serve_tunnel(connection);
	} else {
		struct reply reply;
		request->keep = false;
		reply_prepare(&connection->arena, &reply, request);
		reach_converse(connection,
			       request_forwarded(&connection->arena, request, proxy_fields), &reply,
			       false);
	}
}

/* Serves one request, and says whether another may follow. */
static bool serve_request(struct proxy_connection *connection)
{
	struct http_request request = { 0 };
	if (!read_request(connection, &request))
		return false;
	if (!request.tunnel &&
	    (!request.authority || is_own_url(connection->server, &request.target)))
		return swap_serve(connection, NULL, &request);
	if (!secret_is(request.login, connection->server->login))
		return reach_reject(connection, "407 Proxy Authentication Required",
				    "send the user and password that are in HTTP_PROXY");
	const struct credential_rule *route = swap_rule_for(connection->server, &request.target);
	if (route && !request.tunnel)
		return swap_serve(connection, route, &request);
	wire_close(&connection->remote);
	connection->named_by_policy = false;
	forward(connection, &request);
	return false;
}

static void serve_http(struct proxy_connection *connection)
{
	while (serve_request(connection) && await_request(connection))
		arena_free(&connection->arena);
}

void proxy_connection_serve(struct server *server, socket_fd client, struct trap_process process)
{
	struct proxy_connection connection = { .server = server,
					       .process = process,
					       .remote.socket = NO_SOCKET };
	wire_allow(&connection.client, server->limits.request_milliseconds);
	uint8_t first;
	if (wire_adopt(&connection.client, client) &&
	    wire_receive(&connection.client, &first, 1, MSG_PEEK))
		(first == SOCKS_VERSION ? serve_socks : serve_http)(&connection);
	arena_free(&connection.arena);
	wire_close(&connection.remote);
	wire_close_gently(&connection.client);
}
