#include "broker/supervisor/maker.h"

#include <fcntl.h>
#include <sys/socket.h>

#include "base/linux/fd.h"
#include "broker/supervisor/caller.h"
#include "broker/supervisor/identity.h"
#include "broker/supervisor/kept.h"
#include "broker/supervisor/reply.h"

/* The filter has judged the arguments already: it sends us only the kinds that the plan allows. */
long handle_socket(struct call_request *request)
{
	int type = (int)request_value(request, 1);
	int error = kept_reserve();
	if (!error && identity_is_privileged(request->supervisor))
		error = caller_impersonate(request, true);
	if (error)
		return error;
	int fd = request_hold(
		request, (int)result_of(socket((int)request_value(request, 0), type | SOCK_CLOEXEC,
					       (int)request_value(request, 2))));
	int given = fd < 0 ? fd : (int)result_of(fcntl(fd, F_DUPFD_CLOEXEC, 0));
	if (given < 0)
		return given;
	/* The caller must wait until the copy is kept, since its next call may need it. */
	long number = reply_descriptor(request->supervisor, request->notification->id, given,
				       O_RDWR | (type & SOCK_CLOEXEC));
	error = number < 0 ? 0 : kept_add(fd, (struct slot){ request->tid, (int)number }, false);
	return error ? error : number;
}

int maker_copy(struct call_request *request, int number)
{
	struct stat status;
	AUTO_CLOSE int found =
		caller_open(request, arena_printf(request->arena, "fd/%d", number), O_PATH);
	if (found < 0)
		return found == -ENOENT ? -EBADF : found;
	if (fstat(found, &status) < 0 || !S_ISSOCK(status.st_mode))
		return -ENOTSOCK;
	return kept_copy(status.st_ino);
}
