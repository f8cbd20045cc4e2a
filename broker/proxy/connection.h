/* One client of the proxy's port: the protocol that it speaks, its login and its request. */
#ifndef LANDSTRIP_PROXY_CONNECTION_H
#define LANDSTRIP_PROXY_CONNECTION_H

#include "broker/proxy/server.h"

/* Serves one client, and closes its socket. */
void proxy_connection_serve(struct server *server, socket_fd client, struct trap_process process);

#endif
