/*
 * Answers a command's lookups. Each name gets a stand-in address from 198.18.0.0/15 for the rest of
 * the run, whether it is allowed or not, so that the later connect tells us the name and the port,
 * and is judged by both. A lock of its own guards the table.
 */
#ifndef LANDSTRIP_PROXY_DIRECTORY_H
#define LANDSTRIP_PROXY_DIRECTORY_H

#include "broker/proxy/server.h"

struct directory *directory_new(struct arena *arena, const struct server *server);
/* Each answers until the client closes: one query a packet, or each after its length as in TCP. */
void directory_serve_packets(struct directory *directory, struct wire *client);
void directory_serve_stream(struct directory *directory, struct wire *client);
/* What the command meant by this address: a name, or else the address itself. */
struct endpoint directory_target(struct arena *arena, struct directory *directory,
				 const struct inet_address *address);

#endif
