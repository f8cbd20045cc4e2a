#include "base/posix/descriptors.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <unistd.h>

#include "base/text.h"

#ifndef O_PATH
#define O_PATH O_RDONLY
#endif

const char *link_text(struct arena *arena, int folder, const char *name)
{
	char text[PATH_MAX];
	ssize_t length = readlinkat(folder, name, text, sizeof(text));
	return arena_strndup(arena, text, length < 0 ? 0 : (size_t)length);
}

void reserve_closed_streams(void)
{
	struct pollfd streams[] = { { .fd = 0 }, { .fd = 1 }, { .fd = 2 } };
	poll(streams, COUNT_OF(streams), 0);
	/* macOS gives POLLNVAL for a terminal too. */
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		if ((streams[fd].revents & POLLNVAL) && fcntl(fd, F_GETFD) < 0)
			(void)!open("/", O_PATH | O_CLOEXEC);
}

bool close_listed(const char *folder, int first, int last, bool on_exec)
{
	DIR *list = opendir(folder);
	if (!list)
		return false;
	for (const struct dirent *entry; (entry = readdir(list));) {
		int fd = (int)number_at(entry->d_name, 10, NULL);
		if (fd < first || fd > last || fd == dirfd(list))
			continue;
		if (on_exec)
			fcntl(fd, F_SETFD, FD_CLOEXEC);
		else
			close(fd);
	}
	closedir(list);
	return true;
}

/* The lowest one from `first` up, or `none` if that is lower. */
static int lowest(struct fds list, int first, int none)
{
	for (size_t i = 0; i < list.count; i++)
		if (list.items[i] >= first && list.items[i] < none)
			none = list.items[i];
	return none;
}

bool close_all_but(struct fds ours, struct fds inherited, bool on_exec)
{
	for (int kept = STDERR_FILENO; kept < INT_MAX;) {
		int first = kept + 1;
		kept = lowest(ours, first, lowest(inherited, first, INT_MAX));
		if (kept > first && !close_between(first, kept - 1, on_exec))
			return false;
	}
	return true;
}

void step_back(struct fds ours)
{
	close_all_but(ours, NO_FDS, false);
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		if (lowest(ours, fd, INT_MAX) != fd)
			close(fd);
	(void)!chdir("/");
	setsid();
}
