/* Everything that the proxy reads from a client or an upstream proxy. It connects to nothing. */
/* fuzz-objects: broker/proxy/body.o broker/proxy/request.o broker/proxy/socks.o */
/* fuzz-objects: broker/proxy/system_posix.o broker/proxy/wire.o */
/* fuzz-objects: broker/proxy/fields.o broker/proxy/mask.o broker/proxy/reply.o */
/* fuzz-objects: broker/proxy/gzip.o broker/proxy/libssl.o */
#include <string.h>
#include <unistd.h>

#include "base/host.h"
#include "broker/proxy/reply.h"
#include "broker/proxy/request.h"
#include "broker/proxy/socks.h"
#include "broker/proxy/tls.h"
#include "grammar/http.h"
#include "policy/credential.h"
#include "tests/fuzz/fuzz.h"

/* What a record shows must be what is connected to. */
static void check_target(struct arena *arena, const struct endpoint *target)
{
	struct endpoint again;
	REQUIRE(endpoint_parse(endpoint_text(arena, target), &again));
	REQUIRE(strcmp(again.host, target->host) == 0 && again.port == target->port);
}

/* The next proxy must read the same request. */
static void check_forwarded(struct arena *arena, const struct http_request *request)
{
	struct http_request again;
	REQUIRE(!request_parse_head(arena, request_forwarded(arena, request, ""), &again));
	REQUIRE(strcmp(again.target.host, request->target.host) == 0);
	REQUIRE(again.target.port == request->target.port && !*again.login);
	REQUIRE(again.body.state == request->body.state);
	REQUIRE(again.body.remaining == request->body.remaining);
}

/* The body must end at the same byte however it is cut into packets. */
static void check_body(struct body whole, const char *bytes, size_t size)
{
	struct body piecemeal = whole;
	size_t taken = 0;
	while (taken < size && body_take(&piecemeal, bytes + taken, 1))
		taken++;
	REQUIRE(body_take(&whole, bytes, size) == taken);
}

/* What a client reads of a WebSocket: the heads, and the payloads, with a NUL after each message. */
static struct text unframed(struct arena *arena, const struct text *sent)
{
	REQUIRE(sent->data);
	const uint8_t *at = (const uint8_t *)sent->data, *end = at + sent->length;
	for (bool switched = false; !switched; at += 4) {
		switched = !memcmp(at + strlen("HTTP/1.1 "), "101", 3);
		REQUIRE((at = memmem(at, (size_t)(end - at), "\r\n\r\n", 4)));
	}
	struct text all = { .arena = arena }, message = { .arena = arena };
	text_add_bytes(&all, sent->data, (size_t)((const char *)at - sent->data));
	for (size_t size; at < end; at += size) {
		uint8_t first = *at++;
		int extra = *at < 126 ? 0 : *at == 126 ? 2 : 8;
		for (size = extra ? 0 : *at, at++; extra--;)
			size = size << 8 | *at++;
		struct text *to = first & 0x08 ? &all : &message;
		text_add_bytes(to, at, size);
		if (first & 0x88)
			text_add_bytes(to, "", 1);
	}
	text_add_bytes(&all, text_string(&message), message.length);
	return all;
}

/* However a reply is cut, the client gets no key. `way` picks the request, and the size of a piece. */
static void check_reply(struct arena *arena, const char *data, size_t size, size_t way)
{
	static const char key[] = "the-key!";
	static const char *const fields[] = { "X: y", "Range: bytes=20-29", "Range: bytes=-5",
					      "Upgrade: websocket" };
	struct http_request request;
	struct reply reply;
	struct text in = { .arena = arena }, out = { .arena = arena };
	REQUIRE(!request_parse_head(
		arena,
		arena_printf(arena, "GET / HTTP/1.1\r\n%s\r\n\r\n", fields[way % COUNT_OF(fields)]),
		&request));
	reply_prepare(arena, &reply, &request);
	mask_seek(&reply.mask, key);
	reply_ask_plainly(&reply, request.fields);
	text_add_bytes(&in, data, size);
	for (size_t at = 0, step = way % 37 + 1; at < size && reply.state != REPLY_ENDED;
	     at += step) {
		bool last = at + step >= size;
		struct bytes safe = reply_pass(&reply, in.data + at, last ? size - at : step, last);
		text_add_bytes(&out, safe.data, safe.size);
	}
	if (reply.upgraded)
		out = unframed(arena, &out);
	REQUIRE(!memmem(text_string(&out), out.length, key, strlen(key)));
}

static void check_base64(struct arena *arena, const char *text)
{
	REQUIRE(!strcmp(base64_text(arena, base64_of(arena, text)), text));
	base64_text(arena, text);
}

static void check_credential(struct arena *arena, const struct http_request *request)
{
	struct credential_rule rule;
	REQUIRE(!credential_parse(
		arena, "variable=K\nupstream=https://a.test\nurlVariable=U\npaths=/v1\n", &rule));
	if (credential_refusal(arena, &rule, request->method, request->path))
		return;
	const char *path = arena_strndup(arena, request->path, strcspn(request->path, "?"));
	REQUIRE(!strncmp(path, "/v1", 3) && !strstr(path, "/..") && !strcasestr(path, "/%2e%2e"));
}

static void read_http(struct arena *arena, const struct wire *wire, const char *data, size_t size)
{
	struct text head = { .arena = arena };
	struct http_request request;
	if (wire_read_head(wire, &head) != HEAD_READ)
		return;
	check_reply(arena, data, size, size);
	check_base64(arena, head.data);
	if (request_parse_head(arena, head.data, &request))
		return;
	if (!request.tunnel)
		check_credential(arena, &request);
	if (request.tunnel || request.authority)
		check_target(arena, &request.target);
	if (request.authority)
		check_forwarded(arena, &request);
	check_body(request.body, data + head.length, size - head.length);
}

static void read_socks(struct arena *arena, const struct wire *wire, bool as_server)
{
	struct endpoint target = { .host = "example.test", .port = 1 };
	if (!as_server)
		socks_open(arena, wire, "user", "password", &target);
	else if (socks_read_login(arena, wire) &&
		 socks_read_target(arena, wire, &target) == SOCKS_GRANTED)
		check_target(arena, &target);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static bool loaded;
	REQUIRE(loaded || (loaded = !tls_load()));
	int pair[2];
	if (size == 0 || size > HEAD_LIMIT)
		return 0;
	REQUIRE(socketpair(AF_UNIX, SOCK_STREAM, 0, pair) == 0);
	REQUIRE(!host_write(pair[0], data, size) && shutdown(pair[0], SHUT_WR) == 0);

	struct arena arena = { 0 };
	struct wire wire = { .socket = pair[1] };
	if (data[0] == SOCKS_VERSION)
		read_socks(&arena, &wire, size % 2);
	else
		read_http(&arena, &wire, (const char *)data, size);
	arena_free(&arena);
	close(pair[0]);
	close(pair[1]);
	return 0;
}
