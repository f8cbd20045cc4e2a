/*
 * What the runs of a named session share: a file in memory that has no name, so that no policy can
 * open it to a command. A header is followed by the stamps of the runs' sockets and IPC objects.
 * The kernel guards it: stamps are appended whole, and locks say who is there, and go when their
 * holder dies.
 */
#ifndef LANDSTRIP_CORE_SESSION_FILE_H
#define LANDSTRIP_CORE_SESSION_FILE_H

#include <sys/types.h>

#include "base/linux/proc.h"
#include "base/linux/stamp.h"

enum { SESSION_HEADER_SIZE = 8192 };

/* False if there is no session (0), or the file is full. The socket then stays this run's alone. */
bool session_file_add(int file, const struct stamp *socket);
/* Reads the stamp after the `*seen` that the caller has had, and counts it. */
bool session_file_next(int file, size_t *seen, struct stamp *socket);

/* Makes the processes that descend from this one members, for as long as it lives. */
bool session_file_enlist(int file);
/* Takes a process's folder in /proc. The caller's own descendants count only with `or_own`. */
bool session_file_has_member(int file, int process, bool or_own);
typedef void member_visitor(void *context, pid_t pid, int member);
void session_file_each_member(int file, member_visitor *visit, void *context);

#endif
