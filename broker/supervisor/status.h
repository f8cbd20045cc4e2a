/* Reads /proc/PID/status. The kernel escapes newlines in the name, so no line can be forged. */
#ifndef LANDSTRIP_SUPERVISOR_STATUS_H
#define LANDSTRIP_SUPERVISOR_STATUS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/arena.h"

struct status {
	bool stopped;
	pid_t tgid, parent, tracer;
	mode_t umask;
	uid_t uid, euid, fsuid;
	gid_t gid, egid, fsgid;
	const gid_t *groups;
	size_t group_count;
	uint64_t capabilities;
	uint64_t pending, shared_pending, blocked;
	unsigned threads;
};

int status_read(struct arena *arena, int fd, struct status *status);
int status_at(struct arena *arena, int folder, const char *path, struct status *status);
int status_of(struct arena *arena, pid_t pid, struct status *status);

#endif
