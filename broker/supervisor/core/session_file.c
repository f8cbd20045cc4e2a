#include "broker/supervisor/core/session_file.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/linux/fd.h"

enum { LARGEST_FILE = 64 << 20, MOST_STEPS = 65536 };

_Static_assert(SESSION_HEADER_SIZE % sizeof(struct stamp) == 0, "no reader may see half a stamp");

bool session_file_add(int file, const struct stamp *socket)
{
	struct stat status;
	return file && !fstat(file, &status) && status.st_size < LARGEST_FILE &&
	       write(file, socket, sizeof(*socket)) == sizeof(*socket);
}

bool session_file_next(int file, size_t *seen, struct stamp *socket)
{
	off_t offset = (off_t)(SESSION_HEADER_SIZE + *seen * sizeof(*socket));
	bool found = file && pread(file, socket, sizeof(*socket), offset) == sizeof(*socket);
	*seen += found;
	return found;
}

/* A supervisor locks the byte that has its own number. */
static struct flock lock_of(pid_t pid)
{
	return (struct flock){ .l_type = F_WRLCK, .l_start = pid, .l_len = 1 };
}

bool session_file_enlist(int file)
{
	struct flock lock = lock_of(getpid());
	return !file || !fcntl(file, F_SETLK, &lock);
}

static bool is_enlisted(int file, pid_t pid)
{
	struct flock lock = lock_of(pid);
	return !fcntl(file, F_GETLK, &lock) && lock.l_type != F_UNLCK;
}

/* -1 if the process has gone. */
static pid_t parent_of(int process)
{
	struct proc_stat stat = proc_stat_parse(proc_text_at(process, "stat"));
	return stat.state ? stat.parent : -1;
}

/*
 * Supervisors are subreapers, so a member's ancestors lead to one. A child is given to another
 * before its parent's number is free, so a number that is still the parent's was so all along.
 */
bool session_file_has_member(int file, int process, bool or_own)
{
	AUTO_CLOSE int ancestor = -1;
	for (int i = 0; i < MOST_STEPS; i++) {
		int child = ancestor < 0 ? process : ancestor;
		pid_t parent = parent_of(child);
		if (parent == getpid() || !parent || (parent < 0 && child == process))
			return or_own && parent > 0;
		bool enlisted = file && parent > 0 && is_enlisted(file, parent);
		AUTO_CLOSE int above = proc_open(parent);
		bool unchanged = parent > 0 && parent_of(child) == parent;
		if (unchanged && (enlisted || above < 0))
			return enlisted;
		/* If an ancestor has just gone, the walk starts again. */
		fd_close(&ancestor);
		ancestor = unchanged ? fd_take(&above) : -1;
	}
	return false;
}

void session_file_each_member(int file, member_visitor *visit, void *context)
{
	AUTO_CLOSE_LIST DIR *all = proc_list_all();
	for (pid_t pid; (pid = proc_next(all)) >= 0;) {
		AUTO_CLOSE int member = proc_open(pid);
		if (member >= 0 && session_file_has_member(file, member, false))
			visit(context, pid, member);
	}
}
