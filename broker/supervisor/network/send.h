/*
 * sendto, sendmsg and sendmmsg. We send a datagram that has an address. Any other send continues in
 * the kernel: the plan allows a datagram socket only where Landlock would refuse an address that was
 * swapped in afterwards.
 *
 * Landlock does not look at control data, which can take a connected UDP socket's datagram off
 * loopback. Both the data and the descriptor can be swapped, so where such a socket can exist, we
 * send every message of every socket. The exception is a Unix packet socket of a caller that alone
 * can change its descriptors: it has one thread, which is waiting for us. One atomic flag is our state.
 */
#ifndef LANDSTRIP_SUPERVISOR_SEND_H
#define LANDSTRIP_SUPERVISOR_SEND_H

#include "broker/supervisor/core/request.h"

call_handler handle_sendto, handle_sendmsg, handle_sendmmsg;
/* Answers a clone that shares the descriptors with a process that is no thread. */
long send_note_shared_table(void);

#endif
