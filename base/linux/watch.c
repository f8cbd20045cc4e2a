#include <unistd.h>

#include "base/linux/kernel.h"
#include "base/posix/detach.h"

int process_watch(pid_t pid)
{
	return (int)syscall(NR_PIDFD_OPEN, pid, 0);
}
