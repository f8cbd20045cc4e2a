/*
 * What the runs of a named session share: a file in memory that has no name, so that no policy can
 * open it to a command. A header is followed by a log of the runs' sockets. The kernel guards
 * it: records are appended whole, and locks say who is there, and go when their holder dies.
 */
#ifndef LANDSTRIP_CORE_SESSION_FILE_H
#define LANDSTRIP_CORE_SESSION_FILE_H

#include <sys/types.h>

#include "base/arena.h"
#include "base/linux/stamp.h"

enum { SESSION_HEADER_SIZE = 8192, NR_PIDFD_SEND_SIGNAL = 424 };

/* Its size divides a page's, so that no reader sees half of one. */
struct fact {
	struct stamp stamp; /* a socket's cookie is in `inode` */
	enum { FACT_SOCKET, FACT_SOCKET_FILE } kind;
	char unused[220];
};

/* False if there is no store (0), or no room. The fact then stays this run's alone. */
bool session_file_add(int store, struct fact fact);
/* Reads the fact after the `*seen` that the caller has had, and counts it. */
bool session_file_next(int store, size_t *seen, struct fact *fact);

/* Makes the processes that descend from this one members, for as long as it lives. */
bool session_file_enlist(int store);
/*
 * The /proc folder of a member, which stands for that process whoever has its number later, or -1.
 * The caller's own descendants are not found.
 */
int session_file_open_member(int store, pid_t pid);
typedef void member_visitor(void *context, pid_t pid, int member);
void session_file_each_member(int store, member_visitor *visit, void *context);
/* Takes a member's folder. Gives a negative errno. */
long member_signal(int member, int number, const void *info);

#endif
