/* Reads /proc/PID/status. The kernel escapes newlines in the name, so no line can be forged. */
#ifndef LANDSTRIP_LINUX_PROC_H
#define LANDSTRIP_LINUX_PROC_H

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
	uint64_t pending, shared_pending, blocked, caught;
	unsigned threads;
};

int status_read(struct arena *arena, int fd, struct status *status);
int status_at(struct arena *arena, int folder, const char *path, struct status *status);
int status_of(struct arena *arena, pid_t pid, struct status *status);

/* The start of a file of /proc, which is empty if that cannot be read. */
struct proc_text {
	char text[1024];
};

/* In /proc/PID/stat, after the name: when it started. That tells two holders of one pid apart. */
enum { STAT_BIRTH_FIELD = 20 };

/* Closes the descriptor, which may be negative. */
struct proc_text proc_text_read(int fd);
struct proc_text proc_text_of(pid_t pid, const char *name);
/* The number that stands so many spaces after the last `mark`, or 0. */
uint64_t proc_text_field(const struct proc_text *file, char mark, int spaces);

#endif
