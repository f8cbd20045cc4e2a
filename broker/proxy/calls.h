/* The proxy's side of broker/proxy_call.h. */
#ifndef LANDSTRIP_PROXY_CALLS_H
#define LANDSTRIP_PROXY_CALLS_H

#include "broker/proxy/server.h"

/* Gives each proxy call a thread, and returns when the proxy socket is closed. */
void proxy_calls_serve(struct server *server, int proxy_socket);

#endif
