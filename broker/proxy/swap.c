/* Judges each request to a host of network.credentials, and puts the key in the stand-in's place. */
#include "broker/proxy/reach.h"

#include <string.h>
#include <strings.h>

#include "broker/proxy/graphql.h"
#include "broker/proxy/tls.h"

enum { QUERY_LIMIT = 1024 * 1024 };

struct exchange {
	struct proxy_connection *connection;
	struct arena *arena;
	const struct vault *vault;
	struct http_request *request;
	struct reply reply;
	const char *query; /* the request's body, if it had to be read */
};

static bool is_same(const struct endpoint *a, const struct endpoint *b)
{
	return a->port == b->port && !strcmp(a->host, b->host);
}

const struct credential_rule *swap_rule_for(const struct server *server,
					    const struct endpoint *target)
{
	const struct vault *vault = &server->vault;
	struct domain_verdict verdict = domain_decide(server->network, target);
	for (size_t i = 0; i < vault->count; i++)
		if (!vault->items[i].rule.url_variable &&
		    is_same(&vault->items[i].rule.endpoint, target))
			return verdict.entry && !verdict.allowed ? NULL : &vault->items[i].rule;
	return NULL;
}

/* The header's value with the key, or NULL if the request lacks a stand-in that it needs. */
static const char *swapped(const struct exchange *exchange, const struct credential *entry)
{
	struct arena *arena = exchange->arena;
	const char *value = fields_find(exchange->request->fields, entry->rule.header);
	if (entry->key && !entry->stand_in)
		return arena_printf(arena, "%s%s", entry->scheme, entry->key);
	if (!value || !entry->key)
		return NULL;
	const char *space = strchr(value, ' '), *given = space ? space + 1 : value;
	if (secret_is(given, entry->stand_in))
		return arena_printf(arena, "%.*s%s", (int)(given - value), value, entry->key);
	char *user =
		strncasecmp(value, "Basic ", strlen("Basic ")) ? NULL : base64_text(arena, given);
	char *password = user ? strchr(user, ':') : NULL;
	if (!password)
		return NULL;
	*password++ = '\0';
	bool as_user = secret_is(user, entry->stand_in);
	if (!as_user && !secret_is(password, entry->stand_in))
		return NULL;
	return arena_printf(arena, "Basic %s",
			    basic_credentials(arena, as_user ? entry->key : user,
					      as_user ? password : entry->key));
}

/* At the proxy's own URL the stand-in says which key is meant, and that the client is the command. */
static const struct credential_rule *rule_of_stand_in(const struct exchange *exchange)
{
	const struct vault *vault = exchange->vault;
	for (const struct credential *at = vault->items; at < vault->items + vault->count; at++)
		if (at->rule.url_variable && swapped(exchange, at))
			return &at->rule;
	return NULL;
}

/* The body of the upstream's reply to a query of the proxy's own, or "". HTTP/1.0 has no chunks. */
static const char *ask_upstream(const struct exchange *exchange, const struct credential_rule *rule,
				const char *login, const char *question)
{
	struct proxy_connection own = { .server = exchange->connection->server,
					.client.socket = NO_SOCKET,
					.remote.socket = NO_SOCKET,
					.target = rule->endpoint,
					.tunnel = true,
					.named_by_policy = true };
	struct text head = { .arena = &own.arena };
	char *answer = arena_alloc(exchange->arena, HEAD_LIMIT + 1, 1);
	if (reach_target(&own) == CONNECTED &&
	    (!rule->secure || !tls_begin(&own.arena, &own.remote, &rule->endpoint)) &&
	    wire_write_text(
		    &own.remote,
		    arena_printf(
			    &own.arena,
			    "POST %s HTTP/1.0\r\nHost: %s\r\nUser-Agent: landstrip\r\n%s: %s\r\n"
			    "Content-Type: application/json\r\nContent-Length: %u\r\n\r\n%s",
			    exchange->request->path, rule->authority, rule->header, login,
			    (unsigned)strlen(question), question)) &&
	    wire_read_head(&own.remote, &head) == HEAD_READ)
		(void)wire_read(&own.remote, answer, HEAD_LIMIT);
	wire_close(&own.remote);
	arena_free(&own.arena);
	return answer;
}

/* In GraphQL the body says what a request does, so it is read whole before any of it goes on. */
static const char *query_refusal(struct exchange *exchange, const struct credential_rule *rule,
				 const char *login)
{
	struct http_request *request = exchange->request;
	const struct wire *client = &exchange->connection->client;
	struct strings types = fields_words(exchange->arena, request->fields, "Content-Type");
	size_t size = (size_t)request->body.remaining;
	bool is_json =
		types.count &&
		words_match("application/json application/json;charset=utf-8 application/json;",
			    types.items[0], text_equals) &&
		(types.count == 1 ||
		 (types.count == 2 && !strcmp(types.items[1], "charset=utf-8")));
	if (!exchange->query) {
		if (!is_json || fields_find(request->fields, "Content-Encoding") ||
		    request->body.state != BODY_COUNTED || request->body.remaining > QUERY_LIMIT)
			return "a query must be plain application/json, with a Content-Length of 1 "
			       "MiB at most";
		char *query = arena_alloc(exchange->arena, size + 1, 1);
		if (fields_find(request->fields, "Expect"))
			wire_write_text(client, "HTTP/1.1 100 Continue\r\n\r\n");
		if (!wire_read(client, query, size) || strlen(query) != size)
			return "the query is cut short, or is not text";
		exchange->query = query;
		request->body = (struct body){ .state = BODY_ENDED };
		request->fields = fields_with(exchange->arena, request->fields, "Expect", NULL);
	}
	const char *question, *refusal = graphql_refusal(exchange->arena, rule, request->path,
							 exchange->query, &question);
	if (question &&
	    !(login && graphql_names_a_remote(rule, ask_upstream(exchange, rule, login, question))))
		return "the mutation is not for one of the project's remotes";
	return refusal;
}

/* Gives the request its key, or takes its stand-ins away. Returns NULL, or why it may not go on. */
static const char *judge(struct exchange *exchange, const struct credential_rule *route)
{
	const struct vault *vault = exchange->vault;
	const struct network *network = exchange->connection->server->network;
	struct http_request *request = exchange->request;
	struct strings shown_in = { 0 };
	const char *reason = NULL;
	bool open = network->allow_all || domain_decide(network, &route->endpoint).allowed;
	bool needs_limit = false, within_limit = false;
	for (const struct credential *at = vault->items; at < vault->items + vault->count; at++) {
		const char *value = swapped(exchange, at);
		if (!is_same(&at->rule.endpoint, &route->endpoint) ||
		    !at->rule.url_variable != !route->url_variable ||
		    (route->url_variable && !value))
			continue;
		const char *refusal = credential_refusal(exchange->arena, &at->rule,
							 request->method, request->path);
		if (!refusal && at->rule.mutations.count)
			refusal = query_refusal(exchange, &at->rule, value);
		bool shown = value && at->stand_in;
		if (shown)
			strings_add(exchange->arena, &shown_in, at->rule.header);
		if (value && !refusal) {
			request->fields = fields_with(exchange->arena, request->fields,
						      at->rule.header, value);
			return NULL;
		}
		if (refusal && (!reason || shown))
			reason = arena_printf(
				exchange->arena,
				"network.credentials has an entry for %s, but %s (%s %.*s)",
				at->rule.name, refusal, request->method,
				(int)strcspn(request->path, "?"), request->path);
		/* Git asks without its login first, so what a key may do may be tried without it. */
		open |= !refusal;
		needs_limit |= shown || credential_is_limit(at);
		within_limit |= credential_is_limit(at) && !refusal;
	}
	strings_add(exchange->arena, &shown_in, NULL);
	request->fields = fields_without(exchange->arena, request->fields, shown_in.items);
	return (needs_limit ? within_limit : open) ? NULL : reason;
}

/* The request goes to the judged host whatever it says, so one that means another is refused. */
static bool names_another_host(const struct http_request *request, const struct endpoint *target)
{
	struct endpoint named;
	const char *name = request->authority ? request->authority : request->host;
	return name && (!endpoint_parse(name, &named) || strcmp(named.host, target->host) != 0);
}

/* Keeps the last request's connection if it leads to the same place. */
static enum outcome reach_upstream(struct exchange *exchange, const struct credential_rule *route,
				   bool *reused)
{
	struct proxy_connection *connection = exchange->connection;
	if (!is_same(&connection->target, &route->endpoint) ||
	    route->secure != (connection->remote.layer != NULL))
		wire_close(&connection->remote);
	connection->target = route->endpoint;
	connection->tunnel = connection->named_by_policy = true;
	const char *refusal =
		!route->url_variable && names_another_host(exchange->request, &route->endpoint)
			? "the request's Host names another site"
			: judge(exchange, route);
	if (refusal)
		return reach_refuse(connection, refusal);
	*reused = connection->remote.socket != NO_SOCKET;
	enum outcome outcome = *reused ? CONNECTED : reach_target(connection);
	if (*reused || outcome != CONNECTED || !route->secure)
		return outcome;
	connection->reason = tls_begin(exchange->arena, &connection->remote, &route->endpoint);
	return connection->reason ? UNREACHABLE : CONNECTED;
}

/* Every reply of a host is searched for each of its keys, since an earlier request may have left one. */
static void prepare_reply(struct exchange *exchange, const struct credential_rule *route)
{
	/* Some servers let these stand for the method, path or host that was checked. */
	static const char *const overriding[] = { "X-HTTP-Method",     "X-HTTP-Method-Override",
						  "X-Method-Override", "X-Original-URL",
						  "X-Rewrite-URL",     "X-Forwarded-Host",
						  "Forwarded",         NULL };
	const struct vault *vault = exchange->vault;
	struct http_request *request = exchange->request;
	reply_prepare(exchange->arena, &exchange->reply, request);
	for (const struct credential *at = vault->items; at < vault->items + vault->count; at++) {
		if (!at->key || strcmp(at->rule.endpoint.host, route->endpoint.host) != 0)
			continue;
		mask_seek(&exchange->reply.mask, at->key);
		/* A short password is often a word, and blotting that would spoil downloads. */
		if (at->password && strlen(at->password) >= SHORTEST_PASSWORD)
			mask_seek(&exchange->reply.mask, at->password);
	}
	request->authority = route->authority;
	/* A server that expects no body could read one as the next request, which nobody has judged. */
	request->keep &= body_has_ended(&request->body) ||
			 words_match("POST PUT PATCH", request->method, text_equals);
	request->fields = reply_ask_plainly(
		&exchange->reply, fields_without(exchange->arena, request->fields, overriding));
}

bool swap_serve(struct proxy_connection *connection, const struct credential_rule *route,
		struct http_request *request)
{
	struct exchange exchange = { .connection = connection,
				     .arena = &connection->arena,
				     .vault = &connection->server->vault,
				     .request = request };
	if (!route && !(route = rule_of_stand_in(&exchange)))
		return reach_reject(
			connection, "401 Unauthorized",
			"send the stand-in key in the Authorization header, or name your "
			"header in its entry of network.credentials, as in header: "
			"x-api-key");
	bool reused = false;
	enum outcome outcome = reach_upstream(&exchange, route, &reused);
	if (outcome != CONNECTED)
		return reach_explain(connection, outcome);
	prepare_reply(&exchange, route);
	const char *start = arena_printf(exchange.arena, "%s%s",
					 request_forwarded(exchange.arena, request, NULL),
					 exchange.query ? exchange.query : "");
	return reach_converse(connection, start, &exchange.reply, reused);
}
