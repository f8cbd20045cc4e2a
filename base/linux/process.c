#include <unistd.h>

#include "base/linux/kernel.h"
#include "base/posix/descriptors.h"
#include "base/posix/helpers.h"

int process_watch(pid_t pid)
{
	return (int)syscall(NR_PIDFD_OPEN, pid, 0);
}

bool close_between(int first, int last, bool on_exec)
{
	return !syscall(NR_CLOSE_RANGE, first, last, on_exec ? CLOSE_RANGE_ON_EXEC : 0) ||
	       close_listed("/proc/self/fd", first, last, on_exec);
}
