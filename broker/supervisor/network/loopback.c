#include "broker/supervisor/network/loopback.h"

#include "base/linux/fd.h"
#include "broker/supervisor/core/worker.h"

enum { OPTION_DEVICE_INDEX = 62, LOOPBACK_INDEX = 1 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

bool loopback_is_tied(int fd)
{
	int index = 0;
	socklen_t size = sizeof(index);
	return !getsockopt(fd, SOL_SOCKET, OPTION_DEVICE_INDEX, &index, &size) &&
	       index == LOOPBACK_INDEX;
}

/* Only the first choice of a device needs no privilege. */
int loopback_tie(int fd)
{
	int index = LOOPBACK_INDEX;
	setsockopt(fd, SOL_SOCKET, OPTION_DEVICE_INDEX, &index, sizeof(index));
	return loopback_is_tied(fd) ? 0 : -EACCES;
}

int loopback_bind(int fd, const struct sockaddr *address, socklen_t length)
{
	HOLDING(&lock);
	int error = loopback_tie(fd);
	if (!error)
		error = (int)result_of(bind(fd, address, length));
	return error;
}

int loopback_disconnect_udp(int fd)
{
	struct sockaddr nowhere = { .sa_family = AF_UNSPEC };
	HOLDING(&lock);
	long result =
		loopback_is_tied(fd) ? -EACCES : result_of(connect(fd, &nowhere, sizeof(nowhere)));
	return (int)result;
}
