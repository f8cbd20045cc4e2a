/* Everything that the proxy reads from a client or an upstream proxy. It connects to nothing. */
/* fuzz-objects: broker/proxy/body.o broker/proxy/request.o broker/proxy/socks.o */
/* fuzz-objects: broker/proxy/system_posix.o broker/proxy/wire.o */
#include <string.h>
#include <unistd.h>

#include "base/host.h"
#include "broker/proxy/request.h"
#include "broker/proxy/socks.h"
#include "grammar/http.h"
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
	REQUIRE(again.target.port == request->target.port && !*again.credentials);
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

static void read_http(struct arena *arena, const struct wire *wire, const char *data, size_t size)
{
	struct text head = { .arena = arena };
	struct http_request request;
	if (wire_read_head(wire, &head) != HEAD_READ)
		return;
	http_scan_status(head.data);
	if (request_parse_head(arena, head.data, &request))
		return;
	check_target(arena, &request.target);
	if (!request.tunnel)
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
