#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/host.h"

/* It has no name, so no confined process can change it before the child reads it. */
int host_copy_for_child(struct bytes content)
{
	int file = memfd_create("landstrip artifact", MFD_CLOEXEC);
	if (file < 0)
		return -1;
	int error = host_write(file, content.data, content.size);
	int channel = error ? -1 : fcntl(file, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	error = error ? error : errno;
	close(file);
	errno = error;
	return channel;
}
