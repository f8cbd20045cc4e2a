/* The domain proxy: one loopback port that speaks HTTP and SOCKS5, with a thread for each client. */
#ifndef LANDSTRIP_PROXY_SERVER_H
#define LANDSTRIP_PROXY_SERVER_H

#include "broker/proxy/state.h"

/* Fills in all but the reporter, and listens. Port 0 is any free one. */
bool server_open(struct arena *arena, const struct ir *ir, uint16_t port, struct server *server,
		 struct failure *failure);
/* Serves from other threads for as long as the process lives. */
bool server_start(struct arena *arena, struct server *server, struct failure *failure);

#endif
