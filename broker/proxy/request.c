#include "broker/proxy/request.h"

#include <string.h>
#include <strings.h>

enum { HTTP_PORT = 80, SWITCHING = 101 };

static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

static bool is(struct http_span span, const char *word)
{
	return span.length == strlen(word) && strncasecmp(span.text, word, span.length) == 0;
}

static const char *parse_url(struct arena *arena, const char *target, struct http_request *request)
{
	struct http_url url;
	if (*target == '/') {
		request->path = target;
		return NULL;
	}
	if (!http_scan_url(target, &url) || !is(url.scheme, "http") || url.user_info.text)
		return "the target must be an http:// URL without a user; use CONNECT for others";
	request->authority = span_text(arena, url.authority);
	request->path =
		arena_printf(arena, "%s%s", *url.path.text == '/' ? "" : "/", url.path.text);
	if (!endpoint_parse(request->authority, &request->target))
		return "the URL's host or port is malformed";
	/* An upstream proxy could take the last group for a port, and so reach another host. */
	if (strchr(request->target.host, ':') && *request->authority != '[')
		return "an IPv6 address in a URL needs brackets";
	if (!request->target.port)
		request->target.port = HTTP_PORT;
	return NULL;
}

static const char *parse_fields(struct arena *arena, const char *lines,
				struct http_request *request)
{
	static const char scheme[] = "Basic ";
	struct fields all;
	if (!fields_parse(arena, lines, &all))
		return "a header line is malformed";
	const char *login = fields_find(all, "Proxy-Authorization");
	if (login && strncasecmp(login, scheme, strlen(scheme)) == 0)
		request->login = login + strlen(scheme);
	/* A server that Host names need not be the one that was allowed. */
	request->host = fields_find(all, "Host");
	request->fields = fields_with(arena, fields_end_to_end(arena, all), "Host", NULL);
	bool recent = strcmp(request->version, "HTTP/1.1") == 0;
	const char *problem = fields_framing(all, recent, &request->body);
	request->keep = recent && !fields_list(arena, all, "Connection", "close");
	request->websocket =
		body_has_ended(&request->body) && fields_list(arena, all, "Upgrade", "websocket");
	return problem;
}

static const char *connection_fields(bool websocket, bool keep)
{
	if (websocket)
		return "Connection: Upgrade\r\nUpgrade: websocket\r\n";
	return keep ? "" : "Connection: close\r\n";
}

const char *request_parse_head(struct arena *arena, const char *head, struct http_request *request)
{
	struct http_request_line line;
	*request = (struct http_request){ .login = "" };
	if (!http_scan_request_line(&head, &line))
		return "the request line is malformed";
	if (is(line.method, "TRACE"))
		return "TRACE is not forwarded, as its reply could hold a key or an upstream "
		       "proxy's login";
	request->method = span_text(arena, line.method);
	request->version = span_text(arena, line.version);

	const char *target = span_text(arena, line.target);
	request->tunnel = is(line.method, "CONNECT");
	if (request->tunnel && (!endpoint_parse(target, &request->target) || !request->target.port))
		return "CONNECT needs a host and a port";
	const char *problem = request->tunnel ? NULL : parse_url(arena, target, request);
	if (!problem)
		problem = parse_fields(arena, head, request);
	if (request->tunnel)
		request->body.state = BODY_ENDLESS;
	return problem;
}

const char *request_forwarded(struct arena *arena, const struct http_request *request,
			      const char *proxy_fields)
{
	const char *origin =
		proxy_fields ? arena_printf(arena, "http://%s", request->authority) : "";
	return arena_printf(arena, "%s %s%s %s\r\nHost: %s\r\n%s%s%s\r\n", request->method, origin,
			    request->path, request->version, request->authority,
			    fields_text(arena, request->fields), proxy_fields ? proxy_fields : "",
			    connection_fields(request->websocket, request->keep));
}

bool response_parse_head(struct arena *arena, const char *head, struct http_response *response)
{
	const char *end = strchr(head, '\n');
	response->status = http_scan_status(head);
	if (!response->status || !end)
		return false;
	response->line = arena_strndup(arena, head, (size_t)(end + 1 - head));
	return fields_parse(arena, end + 1, &response->fields);
}

bool response_is_interim(const struct http_response *response)
{
	return response->status / 100 == 1 && response->status != SWITCHING;
}

const char *response_forwarded(struct arena *arena, const struct http_response *response, bool keep)
{
	return arena_printf(arena, "%s%s%s\r\n", response->line,
			    fields_text(arena, fields_end_to_end(arena, response->fields)),
			    connection_fields(response->status == SWITCHING,
					      keep || response_is_interim(response)));
}

const char *base64_of(struct arena *arena, const char *plain)
{
	size_t size = strlen(plain);
	struct text out = { .arena = arena };
	for (size_t at = 0; at < size; at += 3) {
		uint32_t group = 0;
		for (size_t i = at; i < at + 3; i++)
			group = group << 8 | (i < size ? (unsigned char)plain[i] : 0U);
		for (size_t i = 0; i < 4; i++) {
			const char *digit = &digits[group >> (18 - 6 * i) & 63];
			text_add_bytes(&out, at + i <= size ? digit : "=", 1);
		}
	}
	return text_string(&out);
}

char *base64_text(struct arena *arena, const char *encoded)
{
	size_t count = strspn(encoded, digits), size = 0;
	char *plain = arena_alloc(arena, count + 1, 1);
	for (uint32_t i = 0, group = 0; i < count; i++) {
		group = group << 6 | (uint32_t)(strchr(digits, encoded[i]) - digits);
		if (i % 4)
			plain[size++] = (char)(group >> (6 - i % 4 * 2));
	}
	return strlen(plain) == size ? plain : NULL;
}

const char *basic_credentials(struct arena *arena, const char *user, const char *password)
{
	return base64_of(arena, arena_printf(arena, "%s:%s", user, password));
}
