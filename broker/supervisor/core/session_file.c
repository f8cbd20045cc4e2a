#include "broker/supervisor/core/session_file.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/linux/fd.h"
#include "base/linux/listing.h"
#include "base/linux/proc.h"

enum { LARGEST_STORE = 64 << 20, MOST_STEPS = 65536 };

_Static_assert(sizeof(struct fact) == 256, "a fact must not straddle two pages");

bool session_file_add(int store, struct fact fact)
{
	struct stat status;
	return store && !fstat(store, &status) && status.st_size < LARGEST_STORE &&
	       write(store, &fact, sizeof(fact)) == sizeof(fact);
}

bool session_file_next(int store, size_t *seen, struct fact *fact)
{
	off_t offset = (off_t)(SESSION_HEADER_SIZE + *seen * sizeof(*fact));
	bool found = store && pread(store, fact, sizeof(*fact), offset) == sizeof(*fact);
	*seen += found;
	return found;
}

/* A supervisor locks the byte that has its own number. */
static struct flock lock_of(pid_t pid)
{
	return (struct flock){ .l_type = F_WRLCK, .l_start = pid, .l_len = 1 };
}

bool session_file_enlist(int store)
{
	struct flock lock = lock_of(getpid());
	return !store || !fcntl(store, F_SETLK, &lock);
}

static bool is_enlisted(int store, pid_t pid)
{
	struct flock lock = lock_of(pid);
	return !fcntl(store, F_GETLK, &lock) && lock.l_type != F_UNLCK;
}

static int open_process(pid_t pid)
{
	char path[sizeof("/proc/-2147483648")];
	snprintf(path, sizeof(path), "/proc/%d", (int)pid);
	return open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

static pid_t parent_of(int process)
{
	struct arena arena = { 0 };
	struct status status;
	pid_t parent = status_at(&arena, process, "status", &status) ? -1 : status.parent;
	arena_free(&arena);
	return parent;
}

/*
 * Supervisors are subreapers, so a member's ancestors lead to one. A child is given to another
 * before its parent's number is free, so a number that is still the parent's was so all along.
 */
static bool is_member(int store, int process)
{
	AUTO_CLOSE int ancestor = -1;
	for (int i = 0; i < MOST_STEPS; i++) {
		int child = ancestor < 0 ? process : ancestor;
		pid_t parent = parent_of(child);
		if (parent == getpid() || !parent || (parent < 0 && child == process))
			return false;
		bool enlisted = parent > 0 && is_enlisted(store, parent);
		AUTO_CLOSE int above = open_process(parent);
		bool unchanged = parent > 0 && parent_of(child) == parent;
		if (unchanged && (enlisted || above < 0))
			return enlisted;
		/* If an ancestor has just gone, the walk starts again. */
		fd_close(&ancestor);
		ancestor = unchanged ? fd_take(&above) : -1;
	}
	return false;
}

int session_file_open_member(int store, pid_t pid)
{
	AUTO_CLOSE int process = open_process(pid);
	return process >= 0 && is_member(store, process) ? fd_take(&process) : -1;
}

long member_signal(int member, int number, const void *info)
{
	return result_of(syscall(NR_PIDFD_SEND_SIGNAL, member, number, info, 0));
}

void session_file_each_member(int store, member_visitor *visit, void *context)
{
	struct arena arena = { 0 };
	struct folder_listing all;
	listing_read(&arena, "/proc", &all);
	for (size_t i = 0; i < all.count; i++) {
		pid_t pid = (pid_t)strtol(all.items[i].name, NULL, 10);
		AUTO_CLOSE int member = pid > 0 ? session_file_open_member(store, pid) : -1;
		if (member >= 0)
			visit(context, pid, member);
	}
	arena_free(&arena);
}
