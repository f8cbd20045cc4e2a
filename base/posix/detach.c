#include "base/posix/detach.h"

#include <dirent.h>
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

int fork_detached(void)
{
	pid_t middle = fork();
	if (middle == 0) {
		pid_t last = setsid() < 0 ? -1 : fork();
		if (last != 0)
			_exit(last < 0);
		return 0;
	}
	int status = 0;
	while (middle > 0 && waitpid(middle, &status, 0) < 0 && errno == EINTR)
		continue;
	if (status)
		errno = EAGAIN;
	return middle < 0 || status ? -1 : 1;
}

void each_descriptor(void (*visit)(int fd, const void *context), const void *context)
{
	DIR *list = opendir("/dev/fd");
	if (!list) {
		for (int fd = getdtablesize(); --fd > STDERR_FILENO;)
			visit(fd, context);
		return;
	}
	for (const struct dirent *entry; (entry = readdir(list));) {
		int fd = (int)strtol(entry->d_name, NULL, 10);
		if (fd > STDERR_FILENO && fd != dirfd(list))
			visit(fd, context);
	}
	closedir(list);
}

void await_readable(int fd)
{
	struct pollfd wanted = { .fd = fd, .events = POLLIN };
	while (poll(&wanted, 1, -1) < 0 && errno == EINTR)
		continue;
}
