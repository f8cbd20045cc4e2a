/* The proxy's side of broker/proxy_call.h. */
#ifndef LANDSTRIP_PROXY_CALLS_H
#define LANDSTRIP_PROXY_CALLS_H

#include "broker/proxy/state.h"

/* Gives each errand a thread, and returns when the lifeline ends. */
void errands_serve(struct server *server, int lifeline);

#endif
