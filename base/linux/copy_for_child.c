#include <fcntl.h>
#include <sys/mman.h>

#include "base/host.h"
#include "base/posix/descriptors.h"

/* It has no name, so no confined process can change it before the child reads it. */
int host_copy_for_child(struct bytes content)
{
	AUTO_CLOSE int file = memfd_create("landstrip artifact", MFD_CLOEXEC);
	if (file < 0 || (errno = host_write(file, content.data, content.size)))
		return -1;
	return fcntl(file, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
}
