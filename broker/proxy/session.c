#include "broker/proxy/session.h"

#include <string.h>

#include "broker/proxy/dial.h"
#include "broker/proxy/relay.h"
#include "broker/proxy/request.h"
#include "broker/proxy/socks.h"

enum outcome { CONNECTED, REFUSED, UNREACHABLE };

struct proxy_session {
	struct server *server;
	struct arena arena;
	struct wire client, remote;
	struct endpoint target;
	bool tunnel;
	const struct upstream *upstream;
	const char *reason; /* why there is no connection */
	struct body body;
};

/* Takes the same time wherever they differ. */
static bool knows_token(const struct proxy_session *session, const char *credentials)
{
	const char *wanted = session->server->credentials;
	if (strlen(credentials) != strlen(wanted))
		return false;
	volatile unsigned char difference = 0;
	for (size_t i = 0; wanted[i]; i++)
		difference |= (unsigned char)(credentials[i] ^ wanted[i]);
	return difference == 0;
}

static enum outcome refuse(struct proxy_session *session, const char *reason)
{
	session->reason = reason;
	reporter_deny(&session->arena, &session->server->reporter,
		      endpoint_text(&session->arena, &session->target), reason);
	return REFUSED;
}

static enum outcome give_up(struct proxy_session *session, const char *reason)
{
	session->reason = reason;
	return UNREACHABLE;
}

static void sort_answers(struct proxy_session *session, struct addresses answers,
			 struct addresses *usable, struct addresses *unusable)
{
	for (size_t i = 0; i < answers.count; i++) {
		bool accepted = session->target.is_address ||
				domain_accepts_answer(session->server->network, &answers.items[i]);
		struct addresses *list = accepted ? usable : unusable;
		*arena_push(&session->arena, list->items, list->count) = answers.items[i];
	}
}

static enum outcome refuse_answer(struct proxy_session *session, const struct inet_address *answer)
{
	struct endpoint address;
	endpoint_of_address(answer, &address);
	return refuse(session,
		      arena_printf(&session->arena,
				   "it resolves to %s, which is denied or not public; "
				   "list that address in network.allowedDomains to reach it",
				   address.host));
}

static enum outcome connect_upstream(struct proxy_session *session)
{
	const struct upstream *upstream = session->upstream;
	if (!dial_connect(dial_resolve(&session->arena, &upstream->endpoint),
			  session->server->limits.request_milliseconds, &session->remote))
		return give_up(session, "the upstream proxy cannot be reached");
	if ((session->tunnel || upstream->socks) &&
	    !upstream_open_tunnel(&session->arena, upstream, &session->remote, &session->target))
		return give_up(session, "the upstream proxy did not open a tunnel");
	return CONNECTED;
}

static enum outcome connect_allowed(struct proxy_session *session)
{
	const struct server *server = session->server;
	struct addresses usable = { 0 }, unusable = { 0 };
	sort_answers(session, dial_resolve(&session->arena, &session->target), &usable, &unusable);
	session->upstream = upstream_for(&server->upstreams, &session->target, session->tunnel);
	/* An upstream proxy is given the name, and may pick any of its addresses. */
	if (unusable.count && (!usable.count || session->upstream))
		return refuse_answer(session, &unusable.items[0]);
	/* Behind a proxy, outside names often resolve only there. */
	if (session->upstream)
		return connect_upstream(session);
	if (!usable.count)
		return give_up(session, "the name does not resolve");
	if (!dial_connect(usable, server->limits.request_milliseconds, &session->remote))
		return give_up(session, "nothing accepted the connection");
	return CONNECTED;
}

/* The verdict comes before the lookup, since a lookup carries the name out of the machine. */
static enum outcome reach_target(struct proxy_session *session)
{
	struct server *server = session->server;
	struct domain_verdict verdict = domain_decide_endpoint(server->network, &session->target);
	enum outcome outcome;
	if (verdict.entry && !verdict.allowed)
		outcome = refuse(session,
				 arena_printf(&session->arena, "network.deniedDomains has %s",
					      verdict.entry));
	else if (verdict.allowed || server->network->allow_all ||
		 reporter_ask(&session->arena, &server->reporter,
			      endpoint_text(&session->arena, &session->target), &session->client))
		outcome = connect_allowed(session);
	else
		outcome =
			refuse(session, arena_printf(&session->arena,
						     "add %s to network.allowedDomains to allow it",
						     session->target.host));
	wire_allow(&session->client, server->limits.request_milliseconds);
	return outcome;
}

static bool open_socks(struct proxy_session *session)
{
	static const enum socks_status statuses[] = { [CONNECTED] = SOCKS_GRANTED,
						      [REFUSED] = SOCKS_NOT_ALLOWED,
						      [UNREACHABLE] = SOCKS_UNREACHABLE };
	const char *credentials = socks_read_login(&session->arena, &session->client);
	if (!credentials ||
	    !socks_answer_login(&session->client, knows_token(session, credentials)))
		return false;
	session->tunnel = true;
	session->body.state = BODY_ENDLESS;
	enum socks_status status =
		socks_read_target(&session->arena, &session->client, &session->target);
	if (status == SOCKS_GRANTED)
		status = statuses[reach_target(session)];
	return socks_answer(&session->client, status) && status == SOCKS_GRANTED;
}

/* Returns false, as there is nothing to relay. */
static bool reject(struct proxy_session *session, const char *status, const char *explanation)
{
	bool challenge = strncmp(status, "407", 3) == 0;
	const char *body = arena_printf(&session->arena, "landstrip: %s\n", explanation);
	wire_allow(&session->client, session->server->limits.request_milliseconds);
	wire_write_text(
		&session->client,
		arena_printf(&session->arena,
			     "HTTP/1.1 %s\r\n%sContent-Type: text/plain\r\n"
			     "Content-Length: %u\r\nConnection: close\r\n\r\n%s",
			     status,
			     challenge ? "Proxy-Authenticate: Basic realm=\"landstrip\"\r\n" : "",
			     (unsigned)strlen(body), body));
	return false;
}

static bool read_request(struct proxy_session *session, struct http_request *request)
{
	struct text head = { .arena = &session->arena };
	enum head_result result = wire_read_head(&session->client, &head);
	if (result == HEAD_TOO_LONG)
		return reject(session, "431 Request Header Fields Too Large",
			      "the request's head is over 64 KiB");
	if (result == HEAD_UNFINISHED)
		return reject(session, "408 Request Timeout", "the request's head did not end");
	const char *problem = request_parse_head(&session->arena, text_string(&head), request);
	if (problem)
		return reject(session, "400 Bad Request", problem);
	return knows_token(session, request->credentials) ||
	       reject(session, "407 Proxy Authentication Required",
		      "send the user and password that are in HTTP_PROXY");
}

static bool open_http(struct proxy_session *session)
{
	struct http_request request;
	if (!read_request(session, &request))
		return false;
	session->target = request.target;
	session->tunnel = request.tunnel;
	session->body = request.body;

	enum outcome outcome = reach_target(session);
	if (outcome != CONNECTED)
		return reject(session, outcome == REFUSED ? "403 Forbidden" : "502 Bad Gateway",
			      arena_printf(&session->arena, "no connection to %s: %s",
					   endpoint_text(&session->arena, &request.target),
					   session->reason));
	if (request.tunnel)
		return wire_write_text(&session->client,
				       "HTTP/1.1 200 Connection established\r\n\r\n");
	const struct upstream *upstream = session->upstream;
	const char *proxy_fields = upstream && !upstream->socks ? upstream->fields : NULL;
	return wire_write_text(&session->remote,
			       request_forwarded(&session->arena, &request, proxy_fields));
}

void proxy_session_serve(struct server *server, socket_fd client)
{
	struct proxy_session session = { .server = server, .remote.socket = NO_SOCKET };
	wire_allow(&session.client, server->limits.request_milliseconds);
	int first = wire_adopt(&session.client, client) ? wire_peek(&session.client) : -1;
	bool open =
		first == SOCKS_VERSION ? open_socks(&session) : first >= 0 && open_http(&session);
	arena_free(&session.arena);
	if (open)
		wire_relay(client, session.remote.socket, session.body,
			   server->limits.idle_milliseconds);
	if (session.remote.socket != NO_SOCKET)
		socket_close(session.remote.socket);
	wire_close_gently(&session.client);
}
