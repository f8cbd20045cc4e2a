#include "broker/proxy/reach.h"

#include <string.h>

enum outcome reach_refuse(struct proxy_session *session, const char *reason)
{
	session->reason = reason;
	reporter_deny(&session->arena, &session->server->reporter, &session->process,
		      endpoint_text(&session->arena, &session->target), reason);
	return REFUSED;
}

/* Call it right after the failure. */
static enum outcome give_up(struct proxy_session *session, const char *reason)
{
	session->reason = socket_ran_out() ? "the proxy has run out of descriptors; close some "
					     "connections, or raise the limit with ulimit -n"
					   : reason;
	return UNREACHABLE;
}

/* `trusted` says that the user chose this very target, and so wherever it leads. */
static bool accepts(const struct proxy_session *session, const struct inet_address *answer,
		    bool trusted)
{
	const struct network *network = session->server->network;
	return session->target.is_address || (trusted ? !domain_denies_answer(network, answer)
						      : domain_accepts_answer(network, answer));
}

static enum outcome refuse_answer(struct proxy_session *session, const struct inet_address *answer)
{
	struct endpoint address;
	endpoint_of_address(answer, &address);
	return reach_refuse(session,
			    arena_printf(&session->arena,
					 "it resolves to %s, which is denied or not public; "
					 "list that address in network.allowedDomains to reach it",
					 address.host));
}

static enum outcome find_addresses(struct proxy_session *session, bool trusted)
{
	struct addresses answers = dial_resolve(&session->arena, &session->target);
	struct addresses usable = { 0 }, unusable = { 0 };
	/* Behind a proxy, outside names often resolve only there. */
	if (!answers.count && (!session->upstream || socket_ran_out()))
		return give_up(session, "the name does not resolve");
	for (size_t i = 0; i < answers.count; i++) {
		struct addresses *list =
			accepts(session, &answers.items[i], trusted) ? &usable : &unusable;
		*arena_push(&session->arena, list->items, list->count) = answers.items[i];
	}
	/* An upstream proxy is given the name, and may pick any of its addresses. */
	if (unusable.count && (!usable.count || session->upstream))
		return refuse_answer(session, &unusable.items[0]);
	session->addresses = session->upstream
				     ? dial_resolve(&session->arena, &session->upstream->endpoint)
				     : usable;
	return CONNECTED;
}

/* The verdict comes before the lookup, since a lookup carries the name out of the machine. */
enum outcome reach_judge(struct proxy_session *session)
{
	struct server *server = session->server;
	const struct endpoint *target = &session->target;
	struct domain_verdict verdict = domain_decide_endpoint(server->network, target);
	bool loopback = endpoint_is_loopback(target);
	/* A key for loopback goes in the clear, so it must not pass through another machine. */
	if (!(loopback && session->named_by_policy))
		session->upstream = upstream_for(&server->upstreams, target, session->tunnel);
	if (verdict.entry && !verdict.allowed)
		return reach_refuse(session,
				    arena_printf(&session->arena, "network.deniedDomains has %s",
						 verdict.entry));
	if (verdict.allowed || server->network->allow_all || session->named_by_policy)
		return find_addresses(session, session->named_by_policy);
	if (reporter_ask(&session->arena, &server->reporter, &session->process,
			 endpoint_text(&session->arena, target), &session->client))
		return find_addresses(session, loopback);
	return reach_refuse(session, arena_printf(&session->arena,
						  "add %s to network.allowedDomains to allow it",
						  target->host));
}

enum outcome reach_dial(struct proxy_session *session)
{
	const struct upstream *upstream = session->upstream;
	if (!dial_connect(session->addresses, session->server->limits.request_milliseconds,
			  &session->remote))
		return give_up(session, upstream ? "the upstream proxy cannot be reached"
						 : "nothing accepted the connection");
	if (upstream && (session->tunnel || upstream->socks) &&
	    !upstream_open_tunnel(&session->arena, upstream, &session->remote, &session->target))
		return give_up(session, "the upstream proxy did not open a tunnel");
	return CONNECTED;
}

enum outcome reach_target(struct proxy_session *session)
{
	enum outcome outcome = reach_judge(session);
	if (outcome == CONNECTED)
		outcome = reach_dial(session);
	wire_allow(&session->client, session->server->limits.request_milliseconds);
	return outcome;
}

bool reach_reject(struct proxy_session *session, const char *status, const char *explanation)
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

bool reach_explain(struct proxy_session *session, enum outcome outcome)
{
	return reach_reject(session, outcome == REFUSED ? "403 Forbidden" : "502 Bad Gateway",
			    arena_printf(&session->arena, "no connection to %s: %s",
					 endpoint_text(&session->arena, &session->target),
					 session->reason));
}
