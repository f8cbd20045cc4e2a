/*
 * sendto, sendmsg and sendmmsg. We send a datagram that has an address. Any other send continues in
 * the kernel: the plan allows a datagram socket only where Landlock would refuse an address that was
 * swapped in afterwards.
 *
 * Landlock does not look at control data, which can take a connected UDP socket's datagram off
 * loopback. Both the data and the descriptor can be swapped, so where such a socket can exist, we
 * send every message of every socket.
 */
#ifndef LANDSTRIP_SUPERVISOR_SEND_H
#define LANDSTRIP_SUPERVISOR_SEND_H

#include "broker/supervisor/request.h"

call_handler handle_sendto, handle_sendmsg, handle_sendmmsg;

#endif
