#include "broker/supervisor/network/socket_call.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/linux/fd.h"

enum { SHORTEST_V6 = 24, OPTION_DEVICE_INDEX = 62, LOOPBACK_INDEX = 1 };

int socket_option(int fd, int option)
{
	int value = 0;
	socklen_t size = sizeof(value);
	return getsockopt(fd, SOL_SOCKET, option, &value, &size) < 0 ? -errno : value;
}

ino_t socket_inode(int fd)
{
	struct stat status;
	return !fstat(fd, &status) && S_ISSOCK(status.st_mode) ? status.st_ino : 0;
}

bool socket_is_inet(const struct socket_call *endpoint)
{
	return endpoint->family == AF_INET || endpoint->family == AF_INET6;
}

bool socket_blocks(const struct socket_call *endpoint)
{
	return !(fcntl(endpoint->fd, F_GETFL) & O_NONBLOCK);
}

/* In a bind or a send, the kernel reads an AF_UNSPEC address as one of the socket's family. */
int socket_inet_address(const struct socket_call *endpoint, struct inet_address *address)
{
	int family = endpoint->address.any.sa_family;
	if (endpoint->length < sizeof(sa_family_t))
		return -EINVAL;
	if (family != AF_UNSPEC && family != AF_INET && family != endpoint->family)
		return endpoint->length < sizeof(struct sockaddr_in) ? -EINVAL : -EAFNOSUPPORT;
	bool v6 = (family == AF_UNSPEC ? endpoint->family : family) == AF_INET6;
	if (endpoint->length < (v6 ? SHORTEST_V6 : sizeof(struct sockaddr_in)))
		return -EINVAL;
	*address = (struct inet_address){ .v6 = v6, .port = ntohs(endpoint->address.v4.sin_port) };
	if (v6)
		memcpy(address->bytes, &endpoint->address.v6.sin6_addr, sizeof(struct in6_addr));
	else
		memcpy(address->bytes, &endpoint->address.v4.sin_addr, sizeof(struct in_addr));
	return 0;
}

struct socket_call socket_bound_name(const struct socket_call *endpoint)
{
	struct socket_call own = { .fd = endpoint->fd,
				   .family = endpoint->family,
				   .type = endpoint->type,
				   .length = sizeof(struct sockaddr_storage) };
	if (getsockname(own.fd, &own.address.any, &own.length) < 0)
		own.length = 0;
	return own;
}

bool socket_would_bind_itself(const struct socket_call *endpoint)
{
	return socket_is_inet(endpoint) && endpoint->type == SOCK_DGRAM &&
	       !socket_bound_name(endpoint).address.v4.sin_port;
}

int socket_check_unix_address(const struct socket_call *endpoint)
{
	bool valid = endpoint->address.any.sa_family == AF_UNIX &&
		     endpoint->length >= PATH_OFFSET &&
		     endpoint->length <= sizeof(struct sockaddr_un);
	return valid ? 0 : -EINVAL;
}

void socket_set_unix_path(struct socket_call *endpoint, const char *path)
{
	size_t length = strlen(path);
	memcpy(endpoint->address.bytes + PATH_OFFSET, path, length);
	endpoint->length = (socklen_t)(PATH_OFFSET + length);
}

bool loopback_is_tied(int fd)
{
	return socket_option(fd, OPTION_DEVICE_INDEX) == LOOPBACK_INDEX;
}

/* Only the first choice of a device needs no privilege. */
int loopback_tie(int fd)
{
	int index = LOOPBACK_INDEX;
	setsockopt(fd, SOL_SOCKET, OPTION_DEVICE_INDEX, &index, sizeof(index));
	return loopback_is_tied(fd) ? 0 : -EACCES;
}
