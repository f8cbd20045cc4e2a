/* The proxy's side of broker/proxy_call.h. */
#ifndef LANDSTRIP_PROXY_CALLS_H
#define LANDSTRIP_PROXY_CALLS_H

#include "broker/proxy/state.h"

/* Gives each errand a thread, and returns when the lifeline ends. */
void proxy_calls_serve(struct server *server, int proxy_socket);

#endif
