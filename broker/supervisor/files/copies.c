#include "broker/supervisor/files/copies.h"

#include <fcntl.h>
#include <sys/syscall.h>

#include "base/host.h"
#include "base/linux/fd.h"
#include "broker/supervisor/core/caller.h"
#include "broker/supervisor/core/recorder.h"

int copy_install(struct call_request *request, const struct found *to, struct bytes content,
		 mode_t mode, const struct timespec *modified, int flags)
{
	const char *name = arena_printf(request->arena, COPY_PREFIX "%d-%llx", (int)request->tid,
					(unsigned long long)request->notification->id);
	int error = caller_impersonate(request, true);
	AUTO_CLOSE int fd =
		error ? error : open_exact(to->parent, name, O_WRONLY | O_CREAT | O_EXCL, mode);
	if (fd < 0)
		return fd;
	fchmod(fd, mode);
	error = -host_write(fd, content.data, content.size);
	if (modified)
		futimens(fd, (struct timespec[]){ *modified, *modified });
	if (!error)
		error = (int)result_of(
			syscall(SYS_renameat2, to->parent, name, to->parent, to->leaf, flags));
	if (error)
		unlinkat(to->parent, name, 0);
	else if (request->supervisor->recorder)
		request->supervisor->recorder->placed(request, to->parent, to->leaf);
	return error;
}
