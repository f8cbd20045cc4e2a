#include "broker/proxy/client.h"

#include <string.h>

#include "broker/proxy/relay.h"
#include "broker/proxy/secret.h"
#include "broker/proxy/socks.h"
#include "broker/proxy/swap.h"

/* Clients that obey HTTP_PROXY send even the requests for a credential's URL through the proxy. */
static bool is_own_url(const struct server *server, const struct endpoint *target)
{
	return server->vault.count && target->port == server->port &&
	       !strcmp(target->host, "127.0.0.1");
}

static bool read_request(struct proxy_session *session, struct http_request *request)
{
	struct text head = { .arena = &session->arena };
	enum head_result result = wire_read_head(&session->client, &head);
	if (result == HEAD_TOO_LONG)
		return reach_reject(session, "431 Request Header Fields Too Large",
				    "the request's head is over 64 KiB");
	if (result == HEAD_UNFINISHED)
		return reach_reject(session, "408 Request Timeout",
				    "the request's head did not end");
	const char *problem = request_parse_head(&session->arena, text_string(&head), request);
	if (!problem && !request->authority && !request->tunnel && !session->server->vault.count)
		problem = "the target must be an http:// URL";
	return !problem || reach_reject(session, "400 Bad Request", problem);
}

static void relay(struct proxy_session *session, struct body sent)
{
	arena_free(&session->arena);
	wire_relay(session->client.socket, session->remote.socket, sent,
		   session->server->limits.idle_milliseconds);
}

/* After the client has been told that the tunnel is open. */
static void serve_tunnel(struct proxy_session *session)
{
	struct http_request request = { 0 };
	if (session->remote.socket != NO_SOCKET)
		relay(session, (struct body){ .state = BODY_ENDLESS });
	else if (read_request(session, &request) && !request.tunnel)
		swap_serve(session, &request);
}

static enum outcome reach(struct proxy_session *session)
{
	return is_own_url(session->server, &session->target) ? CONNECTED : reach_target(session);
}

static void serve_socks(struct proxy_session *session)
{
	static const enum socks_status statuses[] = { [CONNECTED] = SOCKS_GRANTED,
						      [REFUSED] = SOCKS_NOT_ALLOWED,
						      [UNREACHABLE] = SOCKS_UNREACHABLE };
	const char *login = socks_read_login(&session->arena, &session->client);
	if (!login ||
	    !socks_answer_login(&session->client, secret_is(login, session->server->login)))
		return;
	session->tunnel = true;
	enum socks_status status =
		socks_read_target(&session->arena, &session->client, &session->target);
	if (status == SOCKS_GRANTED)
		status = statuses[reach(session)];
	if (socks_answer(&session->client, status) && status == SOCKS_GRANTED)
		serve_tunnel(session);
}

static void forward(struct proxy_session *session, const struct http_request *request)
{
	session->target = request->target;
	session->tunnel = request->tunnel;
	enum outcome outcome = reach(session);
	const struct upstream *upstream = session->upstream;
	const char *proxy_fields = upstream && !upstream->socks ? upstream->fields : NULL;
	if (outcome != CONNECTED) {
		reach_explain(session, outcome);
	} else if (request->tunnel) {
		if (wire_write_text(&session->client,
				    "HTTP/1.1 200 Connection established\r\n\r\n"))
			serve_tunnel(session);
	} else if (wire_write_text(&session->remote,
				   request_forwarded(&session->arena, request, proxy_fields))) {
		relay(session, request->body);
	}
}

static void serve_http(struct proxy_session *session)
{
	struct http_request request = { 0 };
	if (!read_request(session, &request))
		return;
	if (!request.tunnel && (!request.authority || is_own_url(session->server, &request.target)))
		swap_serve(session, &request);
	else if (secret_is(request.login, session->server->login))
		forward(session, &request);
	else
		reach_reject(session, "407 Proxy Authentication Required",
			     "send the user and password that are in HTTP_PROXY");
}

void proxy_session_serve(struct server *server, socket_fd client, struct client_process process)
{
	struct proxy_session session = { .server = server,
					 .process = process,
					 .remote.socket = NO_SOCKET };
	wire_allow(&session.client, server->limits.request_milliseconds);
	int first = wire_adopt(&session.client, client) ? wire_peek(&session.client) : -1;
	if (first == SOCKS_VERSION)
		serve_socks(&session);
	else if (first >= 0)
		serve_http(&session);
	arena_free(&session.arena);
	wire_close(&session.remote);
	wire_close_gently(&session.client);
}
