/*
 * What keeps a datagram socket within the policy where no call of it reaches us. It keeps no state.
 *
 * A plain write gives an unbound UDP socket a port on every interface, and with SO_REUSEADDR even
 * one that is in use. So each starts out deaf, with a socket filter that the command cannot change,
 * and hears once we have bound it.
 *
 * Where the plan cannot stop a swapped send, the command's socket is also mute. We send its datagrams
 * from a second socket, its voice.
 */
#ifndef LANDSTRIP_NETWORK_DATAGRAMS_H
#define LANDSTRIP_NETWORK_DATAGRAMS_H

#include "broker/supervisor/network/socket_call.h"
#include "targets/linux/plan.h"

/* Each int is a negative errno on failure. */
int udp_deafen(int fd);
bool udp_is_deaf(int fd);
int udp_hear(int fd);
/* Gives up the peer, and a port that the kernel chose. The socket is deaf unless it keeps a port. */
int udp_disconnect(const struct socket_call *endpoint);

bool datagram_is_mute(const struct plan *plan, const struct socket_call *endpoint);
int datagram_mute(int fd);
/* A new socket that sends from the same address, and leaves the replies to this one. */
int datagram_voice(const struct socket_call *endpoint);

#endif
