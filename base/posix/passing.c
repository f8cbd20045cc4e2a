#include "base/posix/passing.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>

/* CMSG_SPACE is no constant on macOS. */
union control {
	struct cmsghdr header;
	char space[64];
};

static struct msghdr message_of(struct iovec *data, union control *control)
{
	return (struct msghdr){ .msg_iov = data,
				.msg_iovlen = 1,
				.msg_control = control,
				.msg_controllen = CMSG_SPACE(sizeof(int)) };
}

bool descriptor_send(int channel, uint8_t byte, int fd, int flags)
{
	struct iovec data = { &byte, 1 };
	union control control = { .space = { 0 } };
	struct msghdr message = message_of(&data, &control);
	control.header.cmsg_len = CMSG_LEN(sizeof(fd));
	control.header.cmsg_level = SOL_SOCKET;
	control.header.cmsg_type = SCM_RIGHTS;
	memcpy(CMSG_DATA(&control.header), &fd, sizeof(fd));
	return sendmsg(channel, &message, flags) > 0;
}

bool descriptor_receive(int channel, uint8_t *byte, int *fd, int flags)
{
	struct iovec data = { byte, 1 };
	union control control = { .space = { 0 } };
	struct msghdr message = message_of(&data, &control);
	ssize_t count;
	do
		count = recvmsg(channel, &message, flags);
	while (count < 0 && errno == EINTR);
	*fd = -1;
	if (count > 0 && control.header.cmsg_len == CMSG_LEN(sizeof(*fd)))
		memcpy(fd, CMSG_DATA(&control.header), sizeof(*fd));
	return count > 0;
}
