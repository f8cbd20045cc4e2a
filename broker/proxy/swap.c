/* Serves a request to the proxy's own URL, with the real key in place of the stand-in. */
#include "broker/proxy/reach.h"

#include <string.h>
#include <strings.h>

#include "broker/proxy/mask.h"
#include "broker/proxy/tls.h"

enum { PIECE_SIZE = 16 * 1024, NO_CONTENT = 204, NOT_MODIFIED = 304 };

struct exchange {
	struct proxy_connection *connection;
	const struct http_request *request;
	const struct credential *credential;
	const char *scheme; /* what came before the stand-in: "Bearer " or "" */
	struct mask mask;
	bool chunked; /* the reply is */
};

/* The stand-in says which key is meant, and shows that the client is the command. */
static bool find_credential(struct exchange *exchange)
{
	const struct vault *vault = &exchange->connection->server->vault;
	for (const struct credential *at = vault->items; at < vault->items + vault->count; at++) {
		const char *value = fields_find(exchange->request->fields, at->rule.header);
		const char *space = value ? strchr(value, ' ') : NULL;
		const char *given = space ? space + 1 : value;
		if (given && secret_is(given, at->stand_in)) {
			exchange->credential = at;
			exchange->scheme = arena_strndup(&exchange->connection->arena, value,
							 (size_t)(given - value));
			return true;
		}
	}
	return false;
}

static bool send_head(const struct exchange *exchange)
{
	const struct credential_rule *rule = &exchange->credential->rule;
	const char *const dropped[] = {
		rule->header, "Expect",
		/* A reply that is compressed, or is one slice, could hide the key from the mask. */
		"Accept-Encoding", "Accept-Charset", "Range", "If-Range",
		/* Some servers let these stand for the method, path or host that was checked. */
		"X-HTTP-Method", "X-HTTP-Method-Override", "X-Method-Override", "X-Original-URL",
		"X-Rewrite-URL", "X-Forwarded-Host", "Forwarded", NULL
	};
	struct arena *arena = &exchange->connection->arena;
	struct http_request onward = *exchange->request;
	struct fields *fields = &onward.fields;
	onward.authority = rule->authority;
	*fields = fields_without(arena, *fields, dropped);
	*arena_push(arena, fields->items, fields->count) =
		(struct field){ "Accept-Encoding", "identity" };
	*arena_push(arena, fields->items, fields->count) =
		(struct field){ rule->header, arena_printf(arena, "%s%s", exchange->scheme,
							   exchange->credential->key) };
	return wire_write_text(&exchange->connection->remote,
			       request_forwarded(arena, &onward, NULL));
}

static void stay_patient(struct proxy_connection *connection)
{
	wire_allow(&connection->client, connection->server->limits.idle_milliseconds);
	wire_allow(&connection->remote, connection->server->limits.idle_milliseconds);
}

/* False if the client left. A server that stops reading may still have a reply to give. */
static bool send_body(const struct exchange *exchange)
{
	struct proxy_connection *connection = exchange->connection;
	struct body body = exchange->request->body;
	char piece[PIECE_SIZE];
	if (fields_find(exchange->request->fields, "Expect"))
		wire_write_text(&connection->client, "HTTP/1.1 100 Continue\r\n\r\n");
	while (!body_has_ended(&body)) {
		stay_patient(connection);
		size_t count = wire_receive(&connection->client, piece, sizeof(piece), 0);
		if (!count)
			return false;
		if (!wire_write(&connection->remote, piece, body_take(&body, piece, count)))
			break;
	}
	return true;
}

static bool pass_masked(struct exchange *exchange, const char *bytes, size_t size, bool last)
{
	const struct wire *client = &exchange->connection->client;
	struct bytes safe = mask_pass(&exchange->mask, bytes, size, last);
	if (!exchange->chunked || !safe.size)
		return wire_write(client, safe.data, safe.size);
	struct arena arena = { 0 };
	struct text chunk = { .arena = &arena };
	text_printf(&chunk, "%x\r\n", (unsigned)safe.size);
	text_add_bytes(&chunk, safe.data, safe.size);
	text_add(&chunk, "\r\n");
	bool written = wire_write(client, chunk.data, chunk.length);
	arena_free(&arena);
	return written;
}

/* Chunks are taken apart and made anew, since the key could lie across two of them. */
static void pass_body(struct exchange *exchange, struct body body)
{
	struct proxy_connection *connection = exchange->connection;
	char piece[PIECE_SIZE];
	exchange->chunked = body.state == BODY_CHUNK_START;
	while (!body_has_ended(&body)) {
		stay_patient(connection);
		size_t count = wire_receive(&connection->remote, piece, sizeof(piece), 0);
		if (!count)
			break;
		if (!pass_masked(exchange, piece, body_unwrap(&body, piece, count), false))
			return;
	}
	/* A reply that was cut short stays so, and what was held back may be part of the key. */
	bool whole = body.state == BODY_ENDLESS || (body_has_ended(&body) && !body.malformed);
	if (whole && pass_masked(exchange, "", 0, true) && exchange->chunked)
		wire_write_text(&connection->client, "0\r\n\r\n");
}

/* Returns NULL, or why the reply cannot be passed on. */
static const char *read_reply(const struct exchange *exchange, struct http_response *response,
			      struct body *body)
{
	struct proxy_connection *connection = exchange->connection;
	stay_patient(connection);
	do {
		struct text head = { .arena = &connection->arena };
		if (wire_read_head(&connection->remote, &head) != HEAD_READ ||
		    !response_parse_head(&connection->arena, text_string(&head), response))
			return "it gave no HTTP reply";
	} while (response_is_interim(response));

	const char *coding = fields_find(response->fields, "Content-Encoding");
	if (coding && strcasecmp(coding, "identity") != 0)
		return "its reply is compressed, so it cannot be searched for the key";
	const char *problem = fields_framing(response->fields, true, body);
	if (body->state == BODY_ENDED)
		body->state = BODY_ENDLESS;
	if (!strcmp(exchange->request->method, "HEAD") || response->status == NO_CONTENT ||
	    response->status == NOT_MODIFIED)
		body->state = BODY_ENDED;
	return problem;
}

/* A redirect is passed on like any reply. The client may follow it, with the stand-in alone. */
static const char *converse(struct exchange *exchange)
{
	struct proxy_connection *connection = exchange->connection;
	struct http_response response;
	struct body body;
	if (!send_head(exchange) || !send_body(exchange))
		return "the request was cut short";
	const char *problem = read_reply(exchange, &response, &body);
	if (problem)
		return problem;
	const char *head = response_forwarded(&connection->arena, &response);
	exchange->mask =
		(struct mask){ exchange->credential->key, { .arena = &connection->arena }, 0 };
	if (pass_masked(exchange, head, strlen(head), true))
		pass_body(exchange, body);
	return NULL;
}

static enum outcome reach_upstream(const struct exchange *exchange)
{
	struct proxy_connection *connection = exchange->connection;
	const struct credential_rule *rule = &exchange->credential->rule;
	connection->target = rule->endpoint;
	connection->tunnel = connection->named_by_policy = true;
	const char *refusal = credential_refusal(
		&connection->arena, rule, exchange->request->method, exchange->request->path);
	if (refusal)
		return reach_refuse(connection,
				    arena_printf(&connection->arena,
						 "network.credentials has an entry for %s, but %s",
						 rule->variable, refusal));
	enum outcome outcome = reach_target(connection);
	if (outcome != CONNECTED || !rule->secure)
		return outcome;
	connection->reason = tls_begin(&connection->arena, &connection->remote, &rule->endpoint);
	return connection->reason ? UNREACHABLE : CONNECTED;
}

void swap_serve(struct proxy_connection *connection, const struct http_request *request)
{
	struct exchange exchange = { .connection = connection, .request = request };
	if (!find_credential(&exchange)) {
		reach_reject(connection, "401 Unauthorized",
			     "send the stand-in key in the Authorization header, or name your "
			     "header in its entry of network.credentials, as in header: x-api-key");
		return;
	}
	enum outcome outcome = reach_upstream(&exchange);
	if (outcome == CONNECTED)
		connection->reason = converse(&exchange);
	if (connection->reason)
		reach_explain(connection, outcome);
}
