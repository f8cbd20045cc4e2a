/*
 * A socket that is bound to every address is tied to the loopback device, so that no other host
 * reaches it. The filter keeps the command from untying it. A mutex keeps these calls apart.
 */
#ifndef LANDSTRIP_SUPERVISOR_LOOPBACK_H
#define LANDSTRIP_SUPERVISOR_LOOPBACK_H

#include <stdbool.h>
#include <sys/socket.h>

bool loopback_is_tied(int fd);
/* Each gives 0 or a negative errno. */
int loopback_tie(int fd);
int loopback_bind(int fd, const struct sockaddr *address, socklen_t length);
/* Disconnecting a UDP socket unties it and leaves it its port, so a tied one is refused. */
int loopback_disconnect_udp(int fd);

#endif
