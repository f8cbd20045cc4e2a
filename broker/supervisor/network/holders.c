#include "broker/supervisor/network/holders.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { PATH_SIZE = 48 };

/* The link's text is read, since a stat could hang on some other descriptor's file system. */
ino_t holders_socket_in(struct slot slot)
{
	static const char prefix[] = "socket:[";
	char path[PATH_SIZE], target[PATH_SIZE] = "";
	snprintf(path, sizeof(path), "/proc/%d/fd/%d", (int)slot.tid, slot.number);
	errno = 0;
	if (readlink(path, target, sizeof(target) - 1) < 0 ||
	    strncmp(target, prefix, strlen(prefix)) != 0)
		return 0;
	return strtoull(target + strlen(prefix), NULL, 10);
}

/* The next name that is a number, or -1. */
static int next_number(DIR *folder)
{
	for (const struct dirent *entry; folder && (entry = readdir(folder));)
		if (entry->d_name[0] >= '0' && entry->d_name[0] <= '9')
			return (int)strtol(entry->d_name, NULL, 10);
	return -1;
}

static void search_process(pid_t pid, holder_fn *found)
{
	char path[PATH_SIZE];
	snprintf(path, sizeof(path), "/proc/%d/fd", (int)pid);
	DIR *folder = opendir(path);
	for (struct slot slot = { pid, 0 }; (slot.number = next_number(folder)) >= 0;) {
		ino_t inode = holders_socket_in(slot);
		if (inode)
			found(inode, slot);
		else if (errno == EACCES)
			break; /* Landlock keeps us out of a process that is not confined. */
	}
	if (folder)
		closedir(folder);
}

void holders_search(holder_fn *found)
{
	DIR *processes = opendir("/proc");
	for (pid_t pid; (pid = next_number(processes)) >= 0;)
		if (pid != getpid())
			search_process(pid, found);
	if (processes)
		closedir(processes);
}
