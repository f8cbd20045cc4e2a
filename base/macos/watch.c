#include <errno.h>
#include <sys/event.h>
#include <unistd.h>

#include "base/posix/detach.h"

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
