/*
 * A session is one process, its keeper, which holds the store and the temp folder and ends the
 * session. It is found at an abstract socket, but reads nothing there, so nobody can drive it so.
 *
 * Trust rests on /proc/PID/fd, which Landlock closes to a confined process for every process outside
 * its sandbox, whatever the policy. A visitor gets the store by opening the keeper's descriptor, and
 * the keeper shows that it is no confined impostor by reading the name of one of the visitor's.
 */
#ifndef LANDSTRIP_SESSION_SERVER_H
#define LANDSTRIP_SESSION_SERVER_H

#include <fcntl.h>
#include <limits.h>

#include "broker/supervisor/core/session_file.h"
#include "runtime/launch.h"

#define PROOF_PREFIX "landstrip-proof-"

/* The start of the store. Only the keeper writes it. */
struct session_header {
	char name[LONGEST_SESSION_NAME + 1];
	char temp[PATH_MAX]; /* empty if none could be made */
	int64_t started;
	int owner;
	bool ended;
};

struct greeting {
	int store; /* the keeper's descriptor */
	char proof[96];
};

/* Each run holds this for reading while it has a process. The keeper takes it to end. */
static inline bool session_lock(int store, short type)
{
	struct flock lock = { .l_type = type, .l_len = 1 };
	return !fcntl(store, F_OFD_SETLK, &lock);
}

/* Starts a keeper on the bound socket. */
bool session_server_start(struct arena *arena, const struct launch *launch, int listener,
			  struct failure *failure);

#endif
