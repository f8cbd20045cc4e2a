/*
 * A session is one process, its server, which holds the session file and the temp folder, and ends
 * the session. It is found at an abstract socket, but reads nothing there, so nobody can drive it.
 *
 * Trust rests on /proc/PID/fd, which Landlock closes to a confined process for every process outside
 * its sandbox, whatever the policy. A client gets the session file by opening the server's
 * descriptor. The server shows that it is no confined impostor by reading the name of one of the
 * client's descriptors.
 */
#ifndef LANDSTRIP_SESSION_SERVER_H
#define LANDSTRIP_SESSION_SERVER_H

#include <fcntl.h>
#include <limits.h>

#include "broker/supervisor/core/session_file.h"
#include "runtime/launch.h"

/* The number goes up when the session file's layout changes, so that two releases share none. */
#define PROOF_PREFIX "landstrip-2-proof-"

/* The start of the session file. Only the server writes it. */
struct session_header {
	char name[LONGEST_SESSION_NAME + 1];
	char temp[PATH_MAX]; /* empty if none could be made */
	int64_t started;
	int owner;
	bool ended;
};

struct greeting {
	int file; /* the server's descriptor */
	char proof[96];
};

/* Each run holds this for reading while it has a process. The server takes it to end. */
static inline bool session_lock(int file, short type)
{
	struct flock lock = { .l_type = type, .l_len = 1 };
	return !fcntl(file, F_OFD_SETLK, &lock);
}

/* Starts a server on the bound socket. */
bool session_server_start(struct arena *arena, const struct launch *launch, int listener,
			  struct failure *failure);

#endif
