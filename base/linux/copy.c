#include "base/linux/copy.h"

#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/linux/fd.h"
#include "base/linux/kernel.h"

enum { COPY_STEP = 1 << 22 };

off_t file_next_data(int fd, off_t at)
{
	off_t found = lseek(fd, at, SEEK_DATA);
	/* Any other error is left for the read to find. */
	return found >= 0 ? found : errno == ENXIO ? FILE_NO_MORE_DATA : at;
}

static int copy_range(int from, int to, off_t at, off_t end, int alive)
{
	if (lseek(to, at, SEEK_SET) < 0)
		return -errno;
	while (at < end) {
		long sent = syscall(SYS_sendfile, to, from, &at,
				    end - at < COPY_STEP ? end - at : COPY_STEP);
		if (sent == 0 || (sent < 0 && errno != EINTR))
			return (int)result_of(sent);
		if (at < end)
			futimens(alive, NULL);
	}
	return 0;
}

int file_copy(int from, int to, int alive)
{
	if (!syscall(SYS_ioctl, to, IOCTL_CLONE, from))
		return 0;
	off_t size = lseek(from, 0, SEEK_END);
	int error = size < 0 ? -errno : 0;
	for (off_t end = 0; !error && end < size;) {
		off_t at = file_next_data(from, end);
		if (at == FILE_NO_MORE_DATA)
			return (int)result_of(ftruncate(to, size));
		end = lseek(from, at, SEEK_HOLE);
		error = end < 0 ? -errno : copy_range(from, to, at, end, alive);
	}
	return error;
}
