/* A request to the proxy's own URL: it goes to a credential's upstream, with the real key. */
#ifndef LANDSTRIP_PROXY_SWAP_H
#define LANDSTRIP_PROXY_SWAP_H

#include "broker/proxy/reach.h"
#include "broker/proxy/request.h"

/* Serves the request to the end of its reply. */
void swap_serve(struct proxy_connection *connection, const struct http_request *request);

#endif
