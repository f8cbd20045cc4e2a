/*
 * The kernel tells each end of a Unix connection who called connect or listen at the other, and that
 * is the supervisor. So we note for whom we made those calls, and answer SO_PEERCRED and SO_PEERPIDFD
 * ourselves. No verdict rests on this. A mutex of its own guards this module.
 */
#ifndef LANDSTRIP_NETWORK_PEERS_H
#define LANDSTRIP_NETWORK_PEERS_H

#include "broker/supervisor/core/request.h"
#include "broker/supervisor/network/socket_call.h"

/* Call it before a connect or a listen, since the other end may ask at once. */
void peers_note(struct call_request *request, const struct socket_call *endpoint);
/* Call it after a connect. */
void peers_confirm(const struct call_request *request, const struct socket_call *endpoint);

/* Of the caller's descriptor, or 0. It needs no copy, which a container may refuse us. */
ino_t socket_inode_of(struct call_request *request, int number);
call_handler handle_peer_process;

#endif
