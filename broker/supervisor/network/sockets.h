/*
 * connect, bind and listen are performed on our copies, so that neither socket nor address can be
 * swapped. We make the UDP sockets too (datagrams.h), and all others where pidfd_getfd is blocked, as
 * in a container.
 */
#ifndef LANDSTRIP_SUPERVISOR_SOCKETS_H
#define LANDSTRIP_SUPERVISOR_SOCKETS_H

#include "broker/supervisor/core/request.h"

call_handler handle_socket, handle_connect, handle_bind, handle_listen;

#endif
