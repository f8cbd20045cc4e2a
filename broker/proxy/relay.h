/* The two directions of a connection, each of which may end before the other. */
#ifndef LANDSTRIP_PROXY_RELAY_H
#define LANDSTRIP_PROXY_RELAY_H

#include "broker/proxy/reply.h"
#include "broker/proxy/wire.h"

/*
 * Copies both ways until both have ended, or nothing has moved for that long (-1 for ever). With a
 * `reply` it copies the body of one request, and that reply, and says whether another may follow.
 */
bool wire_relay(const struct wire *client, const struct wire *server, struct reply *reply,
		int idle_milliseconds);

/* A pipe through which bytes pass from one socket to another without being copied. Linux only. */
bool conduit_open(int ends[2]);
void conduit_close(const int ends[2]);
/* Into a conduit or out of it, as recv and send are on a socket that does not block. */
long conduit_move(socket_fd from, socket_fd to, size_t size);

#endif
