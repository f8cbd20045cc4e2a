#include <unistd.h>

#include "runtime/linux/kernel.h"
#include "runtime/posix/detach.h"

int process_watch(pid_t pid)
{
	return (int)syscall(NR_PIDFD_OPEN, pid, 0);
}
