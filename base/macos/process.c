#include <errno.h>
#include <fcntl.h>
#include <sys/event.h>
#include <unistd.h>

#include "base/posix/descriptors.h"
#include "base/posix/helpers.h"

int process_watch(pid_t pid)
{
	struct kevent ending;
	EV_SET(&ending, pid, EVFILT_PROC, EV_ADD, NOTE_EXIT, 0, NULL);
	int queue = kqueue();
	if (queue < 0 || kevent(queue, &ending, 1, NULL, 0, NULL) == 0)
		return queue;
	int error = errno;
	close(queue);
	errno = error;
	return -1;
}

bool close_between(int first, int last, bool on_exec)
{
	if (close_listed("/dev/fd", first, last, on_exec))
		return true;
	for (int fd = first, end = getdtablesize(); fd <= last && fd < end; fd++)
		(void)(on_exec ? fcntl(fd, F_SETFD, FD_CLOEXEC) : close(fd));
	return true;
}
