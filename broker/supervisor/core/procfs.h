/*
 * The kernel lets us into our own /proc entries, and without a Landlock domain into those of any
 * process of this user. The caller must get no such help.
 */
#ifndef LANDSTRIP_SUPERVISOR_PROCFS_H
#define LANDSTRIP_SUPERVISOR_PROCFS_H

#include "broker/supervisor/core/found.h"

enum proc_owner {
	PROC_NOBODY,
	PROC_CALLER,
	PROC_TRACEE,
	PROC_CONFINED,
	PROC_SESSION,
	PROC_OUTSIDE
};
bool fd_is_procfs(int fd);
enum proc_owner proc_owner(struct call_request *request, int folder);
/* Whether a process with this parent is one of the run's. */
bool proc_is_confined(const struct supervisor *supervisor, pid_t parent);
/* Refuses what the kernel would not let the caller open in another process's /proc entries. */
int proc_check_open(struct call_request *request, const struct found *found, bool writes);
bool proc_is_own_to_write(struct call_request *request, const struct found *found);

#endif
