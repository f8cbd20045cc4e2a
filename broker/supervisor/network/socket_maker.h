/*
 * Where pidfd_getfd is blocked, as in a container, we make the command's sockets and keep copies.
 * We also make its UDP sockets where the plan wants them mute.
 */
#ifndef LANDSTRIP_NETWORK_SOCKET_MAKER_H
#define LANDSTRIP_NETWORK_SOCKET_MAKER_H

#include "broker/supervisor/core/request.h"

call_handler handle_socket;
/* Our copy of the caller's socket. EISCONN if we have let it go, as connected or listening. */
int socket_maker_copy(struct call_request *request, int number);

#endif
