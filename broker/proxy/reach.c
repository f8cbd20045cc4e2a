#include "broker/proxy/reach.h"

#include <string.h>

#include "broker/proxy/relay.h"

enum outcome reach_refuse(struct proxy_connection *connection, const char *reason)
{
	connection->reason = reason;
	reporter_deny(&connection->arena, &connection->server->reporter, &connection->process,
		      endpoint_text(&connection->arena, &connection->target), reason);
	return REFUSED;
}

/* Call it right after the failure. */
static enum outcome give_up(struct proxy_connection *connection, const char *reason)
{
	connection->reason = socket_ran_out() ? "the proxy has run out of descriptors; close some "
						"connections, or raise the limit with ulimit -n"
					      : reason;
	return UNREACHABLE;
}

/* `trusted` says that the user chose this very target, and so wherever it leads. */
static bool accepts(const struct proxy_connection *connection, const struct inet_address *answer,
		    bool trusted)
{
	const struct network *network = connection->server->network;
	return connection->target.is_address || domain_accepts_answer(network, answer, trusted);
}

static enum outcome refuse_answer(struct proxy_connection *connection,
				  const struct inet_address *answer)
{
	struct endpoint address;
	endpoint_of_address(answer, &address);
	return reach_refuse(connection,
			    arena_printf(&connection->arena,
					 "it resolves to %s, which is denied or not public; "
					 "list that address in network.allowedDomains to reach it",
					 address.host));
}

static bool is_among(const struct inet_address *address, struct addresses others)
{
	struct endpoint own, v4, other;
	endpoint_of_address(address, &own);
	const char *host = endpoint_untranslate(&own, &v4) ? v4.host : own.host;
	for (size_t i = 0; i < others.count; i++) {
		endpoint_of_address(&others.items[i], &other);
		if (!strcmp(host, other.host) || !strcmp(own.host, other.host))
			return true;
	}
	return false;
}

/*
 * Whether the target is another way to a host that an entry limits. The user may open one by
 * listing another port of it, or another name that shares its servers.
 */
static bool gets_round(struct proxy_connection *connection, const struct endpoint *limited,
		       struct addresses answers)
{
	const struct endpoint *target = &connection->target;
	const struct strings *allowed = &connection->server->network->allowed_domains;
	if (endpoint_is_loopback(limited))
		return endpoint_is_loopback(target) && target->port == limited->port;
	struct endpoint listed;
	bool same = !strcmp(target->host, limited->host);
	for (size_t i = 0; i < allowed->count; i++)
		if (domain_matches(allowed->items[i], target, false) &&
		    endpoint_parse(allowed->items[i], &listed) &&
		    ((!same && !target->is_address) ||
		     (listed.port && listed.port != limited->port)))
			return false;
	struct addresses own = same ? answers : dial_resolve(&connection->arena, limited);
	for (size_t i = 0; i < answers.count; i++)
		same |= is_among(&answers.items[i], own);
	return same;
}

static const struct credential_rule *limit_in_the_way(struct proxy_connection *connection,
						      struct addresses answers)
{
	const struct vault *vault = &connection->server->vault;
	for (size_t i = 0; !connection->named_by_policy && i < vault->count; i++)
		if (credential_is_limit(&vault->items[i]) &&
		    gets_round(connection, &vault->items[i].rule.endpoint, answers))
			return &vault->items[i].rule;
	return NULL;
}

static enum outcome find_addresses(struct proxy_connection *connection, bool trusted)
{
	struct addresses answers = dial_resolve(&connection->arena, &connection->target);
	struct addresses usable = { 0 }, unusable = { 0 };
	const struct credential_rule *limit = limit_in_the_way(connection, answers);
	if (limit)
		return reach_refuse(
			connection,
			arena_printf(&connection->arena,
				     "it leads round the limits that network.credentials sets for "
				     "%s; use that URL, or list this very name and port in "
				     "network.allowedDomains",
				     limit->upstream));
	/* Behind a proxy, outside names often resolve only there. */
	if (!answers.count && (!connection->upstream || socket_ran_out()))
		return give_up(connection, "the name does not resolve");
	for (size_t i = 0; i < answers.count; i++) {
		struct addresses *list =
			accepts(connection, &answers.items[i], trusted) ? &usable : &unusable;
		*arena_push(&connection->arena, list->items, list->count) = answers.items[i];
	}
	/* An upstream proxy is given the name, and may pick any of its addresses. */
	if (unusable.count && (!usable.count || connection->upstream))
		return refuse_answer(connection, &unusable.items[0]);
	connection->addresses = connection->upstream ? dial_resolve(&connection->arena,
								    &connection->upstream->endpoint)
						     : usable;
	return CONNECTED;
}

/* The verdict comes before the lookup, since a lookup carries the name out of the machine. */
enum outcome reach_judge(struct proxy_connection *connection)
{
	struct server *server = connection->server;
	const struct endpoint *target = &connection->target;
	struct domain_verdict verdict = domain_decide(server->network, target);
	bool loopback = endpoint_is_loopback(target);
	/* A key for loopback goes in the clear, so it must not pass through another machine. */
	connection->upstream =
		loopback && connection->named_by_policy
			? NULL
			: upstream_for(&server->upstreams, target, connection->tunnel);
	if (verdict.entry && !verdict.allowed)
		return reach_refuse(connection,
				    arena_printf(&connection->arena, "network.deniedDomains has %s",
						 verdict.entry));
	if (verdict.allowed || server->network->allow_all || connection->named_by_policy)
		return find_addresses(connection, connection->named_by_policy);
	if (reporter_ask(&connection->arena, &server->reporter, &connection->process,
			 endpoint_text(&connection->arena, target), &connection->client))
		return find_addresses(connection, loopback);
	return reach_refuse(connection, "no rule allows it; to allow it, add the host to "
					"network.allowedDomains, or use --allow-domain");
}

enum outcome reach_dial(struct proxy_connection *connection)
{
	const struct upstream *upstream = connection->upstream;
	/* Even an attempt that fails tells the host something, and a later policy must allow it. */
	reporter_reached(&connection->arena, &connection->server->reporter, &connection->process,
			 endpoint_text(&connection->arena, &connection->target));
	if (!dial_connect(connection->addresses, connection->server->limits.request_milliseconds,
			  &connection->remote))
		return give_up(connection, upstream ? "the upstream proxy cannot be reached"
						    : "nothing accepted the connection");
	if (upstream && (connection->tunnel || upstream->socks) &&
	    !upstream_open_tunnel(&connection->arena, upstream, &connection->remote,
				  &connection->target))
		return give_up(connection, "the upstream proxy did not open a tunnel");
	return CONNECTED;
}

enum outcome reach_target(struct proxy_connection *connection)
{
	enum outcome outcome = reach_judge(connection);
	if (outcome == CONNECTED)
		outcome = reach_dial(connection);
	wire_allow(&connection->client, connection->server->limits.request_milliseconds);
	return outcome;
}

bool reach_reject(struct proxy_connection *connection, const char *status, const char *explanation)
{
	bool challenge = strncmp(status, "407", 3) == 0;
	const char *body = arena_printf(&connection->arena, "landstrip: %s\n", explanation);
	wire_allow(&connection->client, connection->server->limits.request_milliseconds);
	wire_write_text(
		&connection->client,
		arena_printf(&connection->arena,
			     "HTTP/1.1 %s\r\n%sContent-Type: text/plain\r\n"
			     "Content-Length: %u\r\nConnection: close\r\n\r\n%s",
			     status,
			     challenge ? "Proxy-Authenticate: Basic realm=\"landstrip\"\r\n" : "",
			     (unsigned)strlen(body), body));
	return false;
}

bool reach_explain(struct proxy_connection *connection, enum outcome outcome)
{
	return reach_reject(connection, outcome == REFUSED ? "403 Forbidden" : "502 Bad Gateway",
			    arena_printf(&connection->arena, "no connection to %s: %s",
					 endpoint_text(&connection->arena, &connection->target),
					 connection->reason));
}

bool reach_converse(struct proxy_connection *connection, const char *head, struct reply *reply,
		    bool reused)
{
	const struct server_limits *limits = &connection->server->limits;
	wire_allow(&connection->remote, limits->request_milliseconds);
	bool keep = wire_write_text(&connection->remote, head) &&
		    wire_relay(&connection->client, &connection->remote, reply,
			       limits->idle_milliseconds);
	connection->reason = reply->problem;
	return reply->problem && (reply->heard || !reused) ? reach_explain(connection, UNREACHABLE)
							   : keep;
}
