#include "broker/supervisor/network/socket_maker.h"

#include <fcntl.h>
#include <sys/socket.h>

#include "base/linux/fd.h"
#include "broker/supervisor/core/caller.h"
#include "broker/supervisor/core/identity.h"
#include "broker/supervisor/core/reply.h"
#include "broker/supervisor/network/loopback.h"
#include "broker/supervisor/network/socket_copies.h"

/* Nothing undoes a shutdown, which takes effect even though it reports ENOTCONN. */
static int mute(int fd)
{
	long result = result_of(shutdown(fd, SHUT_WR));
	return result && result != -ENOTCONN ? -EACCES : loopback_tie(fd);
}

static int make_socket(struct call_request *request, int type)
{
	int family = (int)request_value(request, 0);
	int fd = request_hold(request, (int)result_of(socket(family, type | SOCK_CLOEXEC,
							     (int)request_value(request, 2))));
	bool udp = (family == AF_INET || family == AF_INET6) &&
		   (type & ~(SOCK_CLOEXEC | SOCK_NONBLOCK)) == SOCK_DGRAM;
	int error = fd >= 0 && udp && request->supervisor->plan->mute_udp ? mute(fd) : 0;
	return error ? error : fd;
}

/* The filter has judged the arguments already: it sends us only the kinds that the plan allows. */
long handle_socket(struct call_request *request)
{
	int type = (int)request_value(request, 1);
	bool keeps = request->supervisor->plan->kernel.getfd_blocked;
	int error = keeps ? socket_copies_reserve() : 0;
	if (!error && identity_is_privileged(request->supervisor))
		error = caller_impersonate(request, true);
	if (error)
		return error;
	int fd = make_socket(request, type);
	int given = fd < 0 ? fd : (int)result_of(fcntl(fd, F_DUPFD_CLOEXEC, 0));
	if (given < 0)
		return given;
	/* The caller must wait until the copy is kept, since its next call may need it. */
	long number = reply_descriptor(request->supervisor, request->notification->id, given,
				       O_RDWR | (type & SOCK_CLOEXEC));
	error = number < 0 || !keeps
			? 0
			: socket_copies_add(fd, (struct slot){ request->tid, (int)number }, false);
	return error ? error : number;
}

int socket_maker_copy(struct call_request *request, int number)
{
	struct stat status;
	AUTO_CLOSE int found =
		caller_open(request, arena_printf(request->arena, "fd/%d", number), O_PATH);
	if (found < 0)
		return found == -ENOENT ? -EBADF : found;
	if (fstat(found, &status) < 0 || !S_ISSOCK(status.st_mode))
		return -ENOTSOCK;
	return socket_copies_copy(status.st_ino);
}
