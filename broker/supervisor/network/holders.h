/* Finds, through /proc, which confined process has a socket open. It keeps no state. */
#ifndef LANDSTRIP_SUPERVISOR_HOLDERS_H
#define LANDSTRIP_SUPERVISOR_HOLDERS_H

#include <sys/types.h>

/* One descriptor of one thread. */
struct slot {
	pid_t tid;
	int number;
};

/* The inode of the socket there, or 0. */
ino_t holders_socket_in(struct slot slot);

typedef void holder_fn(ino_t inode, struct slot slot);
/* Calls `found` for each socket of each process that we may examine, other than our own. */
void holders_search(holder_fn *found);

#endif
