/* One client: who it is, where it wants to go, whether it may, and the way there. */
#ifndef LANDSTRIP_PROXY_SESSION_H
#define LANDSTRIP_PROXY_SESSION_H

#include "broker/proxy/state.h"

/* Serves one client, and closes its socket. */
void proxy_session_serve(struct server *server, socket_fd client);

#endif
