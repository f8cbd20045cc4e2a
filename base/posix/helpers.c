#include "base/posix/helpers.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/posix/descriptors.h"

/* The helpers are the proxy, and the forwarder of ports. */
enum { MOST_HELPERS = 2, PATIENCE_MS = 500 };

/* A process that is forked later has a copy of this list, but not the children. */
static struct {
	pid_t parent, pids[MOST_HELPERS];
	int count;
} helpers;

pid_t helper_fork(void)
{
	errno = EAGAIN;
	pid_t child = helpers.count < MOST_HELPERS && !atexit(helpers_wait) ? fork() : -1;
	if (!child)
		setsid();
	if (child > 0) {
		helpers.parent = getpid();
		helpers.pids[helpers.count++] = child;
	}
	return child;
}

bool is_helper(pid_t pid)
{
	for (int i = 0; i < helpers.count; i++)
		if (helpers.pids[i] == pid)
			return helpers.parent == getpid();
	return false;
}

/* The wait has a bound, since a process that the run left behind may hold a helper's socket. */
void helpers_wait(void)
{
	if (!helpers.count || helpers.parent != getpid())
		return;
	close_all_but(NO_FDS, NO_FDS, false);
	while (helpers.count) {
		pid_t helper = helpers.pids[--helpers.count];
		int watch = waitpid(helper, NULL, WNOHANG) ? -1 : process_watch(helper);
		if (watch >= 0 && poll(&(struct pollfd){ watch, POLLIN, 0 }, 1, PATIENCE_MS) > 0)
			waitpid(helper, NULL, 0);
	}
}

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

void await_readable(int fd)
{
	struct pollfd wanted = { .fd = fd, .events = POLLIN };
	while (poll(&wanted, 1, -1) < 0 && errno == EINTR)
		continue;
}
