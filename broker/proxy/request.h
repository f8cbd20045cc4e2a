/* The heads of an HTTP request and of its reply, and the heads that go on in their place. */
#ifndef LANDSTRIP_PROXY_REQUEST_H
#define LANDSTRIP_PROXY_REQUEST_H

#include "broker/proxy/fields.h"
#include "policy/endpoint.h"

struct http_request {
	bool tunnel;
	struct endpoint target;
	const char *login; /* what follows "Basic" in Proxy-Authorization, or "" */
	struct body body;
	const char *method, *path, *version;
	const char *authority; /* NULL for a tunnel, and if the target is only a path */
	const char *host;      /* what Host said, or NULL */
	struct fields fields;  /* those that go on */
	bool keep;             /* another request may follow */
	bool websocket; /* the one upgrade that passes; any other could carry more requests */
};

/* Returns NULL, or what is wrong with the head. */
const char *request_parse_head(struct arena *arena, const char *head, struct http_request *request);
/* `proxy_fields` is NULL for the server itself, or whole lines for an HTTP proxy on the way. */
const char *request_forwarded(struct arena *arena, const struct http_request *request,
			      const char *proxy_fields);

struct http_response {
	int status;
	const char *line; /* the first, with its end */
	struct fields fields;
};

bool response_parse_head(struct arena *arena, const char *head, struct http_response *response);
/* Whether another head follows, as one does after "100 Continue". */
bool response_is_interim(const struct http_response *response);
/* Unless the connection is kept it says so, or the client would send a request into the void. */
const char *response_forwarded(struct arena *arena, const struct http_response *response,
			       bool keep);

const char *base64_of(struct arena *arena, const char *plain);
/* Stops at the first character that is no digit of Base64. NULL if it would hold a NUL. */
char *base64_text(struct arena *arena, const char *encoded);
/* Base64 of "user:password". */
const char *basic_credentials(struct arena *arena, const char *user, const char *password);

#endif
