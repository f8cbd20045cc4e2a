/* The sockets that this sandbox has bound. A mutex of its own guards this module. */
#ifndef LANDSTRIP_SUPERVISOR_OWN_SOCKETS_H
#define LANDSTRIP_SUPERVISOR_OWN_SOCKETS_H

#include <stdbool.h>
#include <stdint.h>

/* A socket is known by its cookie, a number that the kernel never gives to another. */
int own_socket_add(int fd);
bool own_socket(uint64_t cookie);

/* A socket's file is known by its inode, so it stays the sandbox's own under any name. */
void own_socket_file_add(int folder, const char *name);
bool own_socket_file(int fd);

/* Tells the session file (or 0) of our sockets, and if `trusting`, counts its sockets as own. */
void own_sockets_share(int file, bool trusting);

#endif
