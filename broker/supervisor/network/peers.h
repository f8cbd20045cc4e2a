/*
 * A socket that leads to the proxy shows the peer that the command asked for. Resolvers drop a reply
 * that seems to come from elsewhere. No verdict rests on this, and a mutex of its own guards it.
 */
#ifndef LANDSTRIP_SUPERVISOR_PEERS_H
#define LANDSTRIP_SUPERVISOR_PEERS_H

#include "broker/supervisor/core/request.h"
#include "broker/supervisor/network/socket_call.h"

/* The socket `fd` is to show the address of `asked`; for a `lookup`, also as a reply's source. */
void peers_remember(int fd, const struct socket_call *asked, bool lookup);
void peers_forget(int fd);

/* For getpeername, recvfrom and recvmsg. */
call_handler handle_peer_name;

#endif
