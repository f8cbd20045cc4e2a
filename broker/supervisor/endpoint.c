#include "broker/supervisor/endpoint.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <string.h>

#include "base/linux/fd.h"
#include "broker/supervisor/caller.h"
#include "broker/supervisor/identity.h"
#include "broker/supervisor/location.h"
#include "broker/supervisor/lookup.h"
#include "broker/supervisor/permit.h"
#include "policy/network.h"

enum { SHORTEST_V6 = 24 };

static const struct network *network_of(const struct call_request *request)
{
	return &request->supervisor->policy->ir->network;
}

int socket_option(int fd, int option, int *value)
{
	socklen_t size = sizeof(*value);
	return (int)result_of(getsockopt(fd, SOL_SOCKET, option, value, &size));
}

int socket_open(struct call_request *request, struct socket_call *endpoint)
{
	endpoint->fd = request_hold(request,
				    caller_descriptor(request, (int)request_argument(request, 1)));
	if (endpoint->fd < 0)
		return endpoint->fd;
	int error = socket_option(endpoint->fd, SO_DOMAIN, &endpoint->family);
	if (!error)
		error = socket_option(endpoint->fd, SO_TYPE, &endpoint->type);
	/* A peer is told who connected, and a low port needs a capability. */
	return error || !identity_is_privileged(request->supervisor)
		       ? error
		       : caller_impersonate(request, true);
}

int socket_read_address(struct call_request *request, struct socket_call *endpoint,
			uint64_t address, uint64_t length)
{
	if ((uint32_t)length > sizeof(struct sockaddr_storage))
		return -EINVAL;
	memset(&endpoint->address, 0, sizeof(endpoint->address));
	endpoint->length = (socklen_t)length;
	return caller_read(request, address, &endpoint->address, endpoint->length);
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
static int parse_inet(const struct socket_call *endpoint, struct inet_address *address)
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

static int permit_inet(struct call_request *request, enum operation operation,
		       const struct socket_call *endpoint, const struct inet_address *address)
{
	if (network_allows(network_of(request), operation, address, endpoint->type == SOCK_STREAM))
		return 0;
	char host[INET6_ADDRSTRLEN];
	inet_ntop(address->v6 ? AF_INET6 : AF_INET, address->bytes, host, sizeof(host));
	return deny_target(request, operation,
			   arena_printf(request->arena, address->v6 ? "[%s]:%u" : "%s:%u", host,
					address->port));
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

/* Left to itself, an unbound UDP socket would take a port on every interface. */
static int bind_to_loopback(const struct socket_call *endpoint, const struct inet_address *peer)
{
	struct socket_call own = socket_bound_name(endpoint);
	if (own.address.v4.sin_port)
		return 0;
	struct in6_addr *v6 = &own.address.v6.sin6_addr;
	if (own.family == AF_INET)
		own.address.v4.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
	else
		inet_pton(AF_INET6, peer->v6 && !peer->bytes[10] ? "::1" : "::ffff:127.0.0.1", v6);
	if (!bind(own.fd, &own.address.any, own.length))
		return 0;
	/* No port is free, or this is an IPv4 peer for an IPv6-only socket. */
	return errno == EADDRINUSE ? -EAGAIN : -ENETUNREACH;
}

/* As a destination, the unspecified address means this host. */
static void aim_at_loopback(struct socket_call *endpoint, struct inet_address *address)
{
	static const uint8_t unspecified[16];
	if (memcmp(address->bytes, unspecified, sizeof(unspecified)) != 0)
		return;
	if (address->v6)
		endpoint->address.v6.sin6_addr = in6addr_loopback;
	else
		endpoint->address.v4.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
	parse_inet(endpoint, address);
}

static int permit_inet_peer(struct call_request *request, struct socket_call *endpoint)
{
	struct inet_address address;
	int error = parse_inet(endpoint, &address);
	if (error)
		return error;
	aim_at_loopback(endpoint, &address);
	error = permit_inet(request, OP_CONNECT, endpoint, &address);
	if (!error && endpoint->type == SOCK_DGRAM && inet_is_loopback(&address))
		return bind_to_loopback(endpoint, &address);
	return error;
}

int socket_check_unix_address(const struct socket_call *endpoint)
{
	bool valid = endpoint->address.any.sa_family == AF_UNIX &&
		     endpoint->length >= PATH_OFFSET &&
		     endpoint->length <= sizeof(struct sockaddr_un);
	return valid ? 0 : -EINVAL;
}

const char *socket_unix_path(struct call_request *request, const struct socket_call *endpoint)
{
	return arena_strdup(request->arena, endpoint->address.bytes + PATH_OFFSET);
}

static int permit_abstract(struct call_request *request, enum operation operation,
			   const struct socket_call *endpoint)
{
	size_t length = endpoint->length > PATH_OFFSET ? endpoint->length - PATH_OFFSET : 1;
	char *name = arena_strndup(request->arena, endpoint->address.bytes + PATH_OFFSET, length);
	for (size_t i = 0; i < length; i++)
		if (!name[i])
			name[i] = '@';
	if (network_allows_abstract(network_of(request), name + 1))
		return 0;
	return deny_target(request, operation, name);
}

int socket_permit_path(struct call_request *request, enum operation operation,
		       const struct found *found)
{
	struct verdict verdict = policy_decide(request->supervisor->policy, operation, found->path);
	return verdict.allowed ? 0 : deny_path(request, operation, found, verdict);
}

void socket_set_unix_path(struct socket_call *endpoint, const char *path)
{
	size_t length = strlen(path);
	memcpy(endpoint->address.bytes + PATH_OFFSET, path, length);
	endpoint->length = (socklen_t)(PATH_OFFSET + length);
}

static int permit_unix_peer(struct call_request *request, struct socket_call *endpoint)
{
	struct found found;
	if (socket_check_unix_address(endpoint) || endpoint->length == PATH_OFFSET)
		return -EINVAL;
	if (!endpoint->address.local.sun_path[0])
		return permit_abstract(request, OP_CONNECT, endpoint);

	int error = find_path(request, AT_FDCWD, socket_unix_path(request, endpoint), FIND_FOLLOW,
			      &found);
	if (error || !found.exists)
		return error ? error : -ENOENT;
	if (!found.path || !S_ISSOCK(found.status.st_mode))
		return -ECONNREFUSED;
	error = socket_permit_path(request, OP_CONNECT, &found);
	int object = error ? error : found_object(request, &found);
	if (object < 0)
		return object;
	socket_set_unix_path(endpoint, fd_link(object).text);
	return 0;
}

/* The filter lets the command make no other kind, but it may have inherited one. */
static int permit_other_family(struct call_request *request, enum operation operation,
			       const struct socket_call *endpoint)
{
	if (endpoint->family == AF_NETLINK || network_of(request)->allow_all)
		return 0;
	return deny_target(request, operation,
			   arena_printf(request->arena, "address family %d", endpoint->family));
}

int socket_permit_peer(struct call_request *request, struct socket_call *endpoint)
{
	if (endpoint->family == AF_UNIX)
		return permit_unix_peer(request, endpoint);
	if (socket_is_inet(endpoint) && !network_of(request)->allow_all)
		return permit_inet_peer(request, endpoint);
	return permit_other_family(request, OP_CONNECT, endpoint);
}

int socket_permit_own_address(struct call_request *request, const struct socket_call *endpoint)
{
	struct inet_address address;
	if (endpoint->family == AF_UNIX)
		return endpoint->address.local.sun_path[0]
			       ? 0
			       : permit_abstract(request, OP_BIND, endpoint);
	if (!socket_is_inet(endpoint) || network_of(request)->allow_all)
		return permit_other_family(request, OP_BIND, endpoint);
	int error = parse_inet(endpoint, &address);
	return error ? error : permit_inet(request, OP_BIND, endpoint, &address);
}
