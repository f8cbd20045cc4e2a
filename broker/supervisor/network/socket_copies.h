/*
 * Copies of the command's sockets that outlast a call. There are two reasons to keep one:
 *
 * - Where pidfd_getfd is blocked, we make each socket, since we could not get at it later.
 * - A connection to one of the sandbox's own sockets is watched until it is made, since the kernel
 *   tries again by number, and the port may change hands. A UDP socket is watched for good.
 *
 * A copy would keep a connection or a port alive, so it goes as soon as its socket is connected or
 * listening, and a thread drops the others once no process is seen to hold them. A watched one is
 * shut down then. A mutex of its own guards this module. Call it with the supervisor's own
 * identity, which can read /proc.
 */
#ifndef LANDSTRIP_NETWORK_SOCKET_COPIES_H
#define LANDSTRIP_NETWORK_SOCKET_COPIES_H

#include "broker/supervisor/core/supervisor.h"
#include "broker/supervisor/network/socket_call.h"

/* One descriptor of one thread. */
struct slot {
	pid_t tid;
	int number;
};

/* Keeps the inherited sockets that need it. Call it before the supervisor closes them. */
void socket_copies_init(const struct supervisor *supervisor);
/* Makes sure that socket_copies_add will succeed. Each int here is a negative errno on failure. */
int socket_copies_reserve(void);
/* Keeps a copy of `fd`, which the command has in `slot`. */
int socket_copies_add(int fd, struct slot slot, bool watched);
/* A new descriptor for this socket. EISCONN if it has no copy, being connected or listening. */
int socket_copies_copy(ino_t inode);
/* A new descriptor for the voice of this mute socket (datagrams.h), which goes with its copy. */
int socket_copies_voice(const struct socket_call *endpoint);
/*
 * Call it after a connect or listen, with any identity, and `watched` as socket_copies_add had it
 * for that call. False if the connection must be cut.
 */
bool socket_copies_settle(int fd, bool watched);
/* Frees at once the names of sockets that the command has closed. */
void socket_copies_sweep(void);

#endif
