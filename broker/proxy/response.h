/* The head of a server's reply, and the head that the client gets in its place. */
#ifndef LANDSTRIP_PROXY_RESPONSE_H
#define LANDSTRIP_PROXY_RESPONSE_H

#include "broker/proxy/fields.h"

struct http_response {
	int status;
	const char *line; /* the first, with its end */
	struct fields fields;
};

bool response_parse_head(struct arena *arena, const char *head, struct http_response *response);
/* Whether another head follows, as one does after "100 Continue". */
bool response_is_interim(const struct http_response *response);
/* It says that the connection closes, or the client would send its next request into the void. */
const char *response_forwarded(struct arena *arena, const struct http_response *response);

#endif
