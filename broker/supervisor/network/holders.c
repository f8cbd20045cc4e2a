#include "broker/supervisor/network/holders.h"

#include <string.h>

#include "base/format.h"
#include "base/linux/fd.h"
#include "base/linux/proc.h"
#include "base/text.h"

enum { PATH_SIZE = 48 };

/* The link's text is read, since a stat could hang on some other descriptor's file system. */
ino_t holders_socket_in(struct slot slot)
{
	static const char prefix[] = "socket:[";
	char path[PATH_SIZE], target[PATH_SIZE] = "";
	format_into(path, sizeof(path), "/proc/%d/fd/%d", (int)slot.tid, slot.number);
	errno = 0;
	if (readlink(path, target, sizeof(target) - 1) < 0 ||
	    strncmp(target, prefix, strlen(prefix)) != 0)
		return 0;
	return number_at(target + strlen(prefix), 10, NULL);
}

static void search_process(pid_t pid, holder_fn *found)
{
	AUTO_CLOSE int process = proc_open(pid);
	AUTO_CLOSE_LIST DIR *fds = proc_list(process, "fd");
	for (struct slot slot = { pid, 0 }; (slot.number = proc_next(fds)) >= 0;) {
		ino_t inode = holders_socket_in(slot);
		if (inode)
			found(inode, slot);
		else if (errno == EACCES)
			break; /* Landlock keeps us out of a process that is not confined. */
	}
}

void holders_search(holder_fn *found)
{
	AUTO_CLOSE_LIST DIR *all = proc_list_all();
	for (pid_t pid; (pid = proc_next(all)) >= 0;)
		if (pid != getpid())
			search_process(pid, found);
}
