/*
 * sendto, sendmsg and sendmmsg. Another thread can swap a message's address, its control data and
 * its descriptor, and any run may hold a datagram socket. So we send a copy of every message, of every
 * socket. A send on a socket that needs no verdict continues in the kernel in two cases:
 *
 * - The caller alone can change its descriptors: it has one thread, which is waiting for us.
 * - pidfd_getfd is blocked, so we have no copy of most streams. There a datagram socket that was
 *   swapped in sends nothing: Landlock stops it, or it is mute (datagrams.h).
 *
 * From ABI 9, so does a Unix datagram between the run's own sockets, in the first case.
 */
#ifndef LANDSTRIP_SUPERVISOR_SEND_H
#define LANDSTRIP_SUPERVISOR_SEND_H

#include "broker/supervisor/core/request.h"

call_handler handle_sendto, handle_sendmsg, handle_sendmmsg;

#endif
