/* A pipe through which bytes pass from one socket to another without being copied. Linux only. */
#ifndef LANDSTRIP_PROXY_CONDUIT_H
#define LANDSTRIP_PROXY_CONDUIT_H

#include "broker/proxy/system.h"

struct conduit {
	int ends[2];
};

bool conduit_open(struct conduit *conduit);
void conduit_close(const struct conduit *conduit);
/* As recv and send are on a socket that does not block. */
long conduit_fill(const struct conduit *conduit, socket_fd from);
long conduit_flush(const struct conduit *conduit, socket_fd to, size_t size);

#endif
