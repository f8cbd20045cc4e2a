#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/host.h"

enum { BUFFER_SLACK = 4096 };

static int fill(const int pair[2], struct bytes content)
{
	int room = (int)content.size + BUFFER_SLACK;
	if (setsockopt(pair[0], SOL_SOCKET, SO_RCVBUF, &room, sizeof(room)) < 0 ||
	    setsockopt(pair[1], SOL_SOCKET, SO_SNDBUF, &room, sizeof(room)) < 0 ||
	    fcntl(pair[1], F_SETFL, O_NONBLOCK) < 0)
		return errno;
	int error = host_write(pair[1], content.data, content.size);
	/* Unlike closing, this ends the stream even if another thread's child holds a copy. */
	return error ? error : shutdown(pair[1], SHUT_WR) < 0 ? errno : 0;
}

/* A socket's buffer, since a confined process could open a temp file before its name is gone. */
int host_copy_for_child(struct bytes content)
{
	int pair[2];
	if (socketpair(AF_UNIX, SOCK_STREAM, 0, pair) < 0)
		return -1;
	int error = fill(pair, content);
	int channel = error ? -1 : fcntl(pair[0], F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	error = error ? error : errno;
	close(pair[0]);
	close(pair[1]);
	errno = error;
	return channel;
}
