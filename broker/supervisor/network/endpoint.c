#include "broker/supervisor/network/endpoint.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <string.h>

#include "base/linux/fd.h"
#include "base/path.h"
#include "broker/proxy_call.h"
#include "broker/supervisor/core/caller.h"
#include "broker/supervisor/core/claims.h"
#include "broker/supervisor/core/identity.h"
#include "broker/supervisor/core/lookup.h"
#include "broker/supervisor/files/permit.h"
#include "broker/supervisor/network/datagrams.h"
#include "broker/supervisor/network/own_sockets.h"
#include "broker/supervisor/network/proxied.h"
#include "broker/supervisor/network/sock_diag.h"
#include "broker/supervisor/network/socket_copies.h"

static const struct network *network_of(const struct call_request *request)
{
	return &request->supervisor->policy->ir->network;
}

/* Our copy of a socket that we made. EISCONN if we have let it go, as connected or listening. */
static int made_socket(struct call_request *request, int number)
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

int socket_open(struct call_request *request, struct socket_call *endpoint)
{
	int number = (int)request_argument(request, 1);
	endpoint->to_own = endpoint->needs_tie = false;
	endpoint->fd = request_hold(request, request->supervisor->plan->kernel.getfd_blocked
						     ? made_socket(request, number)
						     : caller_descriptor(request, number));
	if (endpoint->fd < 0)
		return endpoint->fd;
	endpoint->family = socket_option(endpoint->fd, SO_DOMAIN);
	endpoint->type = socket_option(endpoint->fd, SO_TYPE);
	if (endpoint->family < 0 || endpoint->type < 0)
		return endpoint->family < 0 ? endpoint->family : endpoint->type;
	/* Checks go by the address that it has, which another thread's call could change. */
	int error = socket_is_inet(endpoint) ? claim_name(request, endpoint->fd, "") : 0;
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
	endpoint->to_own = false;
	endpoint->file = endpoint->closed_port = 0;
	return caller_read(request, address, &endpoint->address, endpoint->length);
}

int socket_note_own(const struct call_request *request, const struct socket_call *endpoint)
{
	return network_of(request)->allow_own_sockets ? own_socket_add(endpoint->fd) : 0;
}

int socket_refuse(struct call_request *request, const struct socket_call *endpoint, int protocol)
{
	int error =
		deny_target(request, OP_CONNECT,
			    arena_printf(request->arena, "address family %d, type %d, protocol %d",
					 endpoint->family, endpoint->type, protocol));
	request->denial.verdict.final = true;
	return error;
}

/*
 * With SO_REUSEPORT, or SO_REUSEADDR for UDP, the kernel lets a socket stand beside a service outside
 * and take its traffic. Another thread can set those at any time, so we ask who stands there.
 */
static bool stands_beside_another(const struct call_request *request, const struct socket_call *own)
{
	const struct network *network = network_of(request);
	struct destination at = { .type = own->type, .to_bind = true };
	if (!network->allow_own_sockets || network->allow_local_binding || network->allow_all ||
	    socket_inet_address(own, &at.address) || !at.address.port ||
	    sock_diag_holder(&at) != HOLDER_OTHER)
		return false;
	/* Nobody holds port 0, unless the kernel does not answer. Then the options must do. */
	at.address.port = 0;
	return sock_diag_holder(&at) != HOLDER_OTHER || socket_option(own->fd, SO_REUSEPORT) ||
	       (own->type == SOCK_DGRAM && socket_option(own->fd, SO_REUSEADDR));
}

int socket_bind(const struct call_request *request, const struct socket_call *endpoint)
{
	int error = endpoint->needs_tie ? loopback_tie(endpoint->fd) : 0;
	if (!error)
		error = (int)result_of(
			bind(endpoint->fd, &endpoint->address.any, endpoint->length));
	if (error || endpoint->type != SOCK_DGRAM || !socket_is_inet(endpoint))
		return error;
	/* Even a port that the kernel chose may be shared. */
	struct socket_call own = socket_bound_name(endpoint);
	if (!stands_beside_another(request, &own))
		return udp_hear(own.fd);
	udp_disconnect(&own);
	return -EADDRINUSE;
}

/*
 * EACCES leaves the call to be denied. Where nobody listens, the answer is the one that the kernel
 * would give, so that a client can wait for its server, or try the other family. UDP gets no
 * answer, so it may go to a free port that the command could as well have bound and closed. Any
 * other free port is swapped for port 0, which the kernel treats as closed and nobody can take.
 */
static int permit_own_peer(const struct call_request *request, struct socket_call *endpoint,
			   const struct destination *to)
{
	enum holder holder =
		network_of(request)->allow_own_sockets ? sock_diag_holder(to) : HOLDER_OTHER;
	bool unanswered = to->type == SOCK_DGRAM && to->address.port >= IPPORT_RESERVED;
	endpoint->to_own = holder == HOLDER_OWN || (holder == HOLDER_NOBODY && unanswered);
	if (endpoint->to_own || holder == HOLDER_OTHER)
		return endpoint->to_own ? 0 : -EACCES;
	if (to->name_length)
		return -ECONNREFUSED;
	endpoint->closed_port = to->address.port;
	endpoint->address.v4.sin_port = 0; /* where IPv6 has it too */
	return 0;
}

static int permit_inet(struct call_request *request, enum operation operation,
		       struct socket_call *endpoint, const struct inet_address *address)
{
	if (operation == OP_CONNECT &&
	    (request->supervisor->policy->proxied &&
	     proxied_calls->is_listed_loopback(request, endpoint, address)))
		return 0;
	if (network_allows(network_of(request), operation, address,
			   endpoint->type == SOCK_STREAM)) {
		endpoint->needs_tie = operation == OP_BIND && inet_is_wildcard(address);
		return 0;
	}
	struct destination to = { .type = endpoint->type, .address = *address };
	int error = operation == OP_CONNECT && inet_is_loopback(address)
			    ? permit_own_peer(request, endpoint, &to)
			    : -EACCES;
	if (error != -EACCES)
		return error;
	char host[INET_TEXT_SIZE];
	inet_spell(address, host);
	error = deny_target(request, operation,
			    arena_printf(request->arena, address->v6 ? "[%s]:%u" : "%s:%u", host,
					 address->port));
	request->denial.is_lookup = operation == OP_CONNECT && endpoint->type == SOCK_DGRAM &&
				    address->port == DNS_PORT;
	return error;
}

/* Left to itself, an unbound UDP socket would take a port on every interface. */
static int bind_to_loopback(const struct call_request *request, const struct socket_call *endpoint,
			    const struct inet_address *peer)
{
	struct socket_call own = socket_bound_name(endpoint);
	struct in6_addr *v6 = &own.address.v6.sin6_addr;
	if (own.family == AF_INET)
		own.address.v4.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
	else
		inet_pton(AF_INET6, peer->v6 && !peer->bytes[10] ? "::1" : "::ffff:127.0.0.1", v6);
	int error = socket_note_own(request, endpoint);
	if (error || !(error = socket_bind(request, &own)))
		return error;
	/* No port is free, or this is an IPv4 peer for an IPv6-only socket. */
	return error == -EADDRINUSE ? -EAGAIN : -ENETUNREACH;
}

/* Lets a UDP socket receive the replies of a peer that has been allowed. */
static int await_replies(struct call_request *request, const struct socket_call *endpoint,
			 const struct inet_address *peer)
{
	/* A host approved it. A voice reaches only loopback. */
	if (!inet_is_loopback(peer))
		return request->supervisor->plan->mute_udp ? socket_refuse(request, endpoint, 0)
							   : udp_hear(endpoint->fd);
	/* It may have taken a port by itself, with a write. */
	if (udp_is_deaf(endpoint->fd))
		udp_disconnect(endpoint);
	return socket_would_bind_itself(endpoint) ? bind_to_loopback(request, endpoint, peer)
	       : udp_is_deaf(endpoint->fd)        ? -EADDRINUSE
						  : 0;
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
	socket_inet_address(endpoint, address);
}

static int permit_inet_peer(struct call_request *request, struct socket_call *endpoint)
{
	struct inet_address address;
	int error = socket_inet_address(endpoint, &address);
	if (error)
		return error;
	aim_at_loopback(endpoint, &address);
	error = permit_inet(request, OP_CONNECT, endpoint, &address);
	return error || endpoint->type != SOCK_DGRAM ? error
						     : await_replies(request, endpoint, &address);
}

const char *socket_unix_path(struct call_request *request, const struct socket_call *endpoint)
{
	return arena_strdup(request->arena, endpoint->address.bytes + PATH_OFFSET);
}

static struct destination abstract_destination(const struct socket_call *endpoint)
{
	struct destination to = { .type = endpoint->type,
				  .name_length = endpoint->length - PATH_OFFSET };
	memcpy(to.name, endpoint->address.local.sun_path, to.name_length);
	return to;
}

bool socket_name_was_taken(const struct socket_call *endpoint)
{
	if (!endpoint->to_own || endpoint->family != AF_UNIX || endpoint->file)
		return false;
	struct destination to = abstract_destination(endpoint);
	return sock_diag_holder(&to) == HOLDER_OTHER;
}

static int permit_abstract(struct call_request *request, enum operation operation,
			   struct socket_call *endpoint)
{
	size_t length = endpoint->length > PATH_OFFSET ? endpoint->length - PATH_OFFSET : 1;
	char *name = arena_strndup(request->arena, endpoint->address.bytes + PATH_OFFSET, length);
	for (size_t i = 0; i < length; i++)
		if (!name[i])
			name[i] = '@';
	if (network_allows_abstract(network_of(request), operation, name + 1))
		return 0;
	if (operation == OP_BIND)
		return deny_target(request, operation, name);
	struct destination to = abstract_destination(endpoint);
	int error = permit_own_peer(request, endpoint, &to);
	return error == -EACCES ? deny_target(request, operation, name) : error;
}

static bool may_bind_own(const struct call_request *request, const char *path)
{
	const struct policy *policy = request->supervisor->policy;
	const char *temp = policy->place.private_temp;
	return (network_of(request)->allow_own_sockets || (temp && path_within(path, temp))) &&
	       policy_decide(policy, OP_ALTER, path).allowed;
}

/* A server that finds the socket of an earlier run removes it only if connecting is refused. */
static bool is_stale(const struct call_request *request, const struct socket_call *endpoint,
		     const struct found *found)
{
	struct destination to = { .type = endpoint->type, .inode = found->status.st_ino };
	return may_bind_own(request, found->path) && sock_diag_holder(&to) == HOLDER_NOBODY;
}

int socket_permit_path(struct call_request *request, enum operation operation,
		       const struct found *found)
{
	struct verdict verdict = policy_decide(request->supervisor->policy, operation, found->path);
	if (verdict.allowed ||
	    (operation == OP_BIND && !verdict.rule && may_bind_own(request, found->path)))
		return 0;
	return deny_path(request, operation, found, verdict);
}

/* A file is the sandbox's own by its inode, since the command can move another's socket anywhere. */
static int permit_socket_file(struct call_request *request, struct socket_call *endpoint,
			      const struct found *found, int object)
{
	struct verdict verdict =
		policy_decide(request->supervisor->policy, OP_CONNECT, found->path);
	endpoint->file = found->status.st_ino;
	endpoint->to_own = own_socket_file(object);
	if (verdict.allowed || endpoint->to_own)
		return 0;
	return is_stale(request, endpoint, found) ? -ECONNREFUSED
						  : deny_path(request, OP_CONNECT, found, verdict);
}

/* These would carry any name out of the machine. Without them, libc falls back on asking us. */
static bool is_resolver_daemon(const char *path)
{
	return words_match("/run/nscd /var/run/nscd /run/systemd/resolve /run/avahi-daemon", path,
			   path_within);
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
	if (!found.path || !S_ISSOCK(found.status.st_mode) ||
	    (request->supervisor->policy->proxied && is_resolver_daemon(found.path)))
		return -ECONNREFUSED;
	int object = found_object(request, &found);
	error = object < 0 ? object : permit_socket_file(request, endpoint, &found, object);
	if (!error)
		socket_set_unix_path(endpoint, fd_link(object).text);
	return error;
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

int socket_permit_own_address(struct call_request *request, struct socket_call *endpoint)
{
	struct inet_address address;
	if (endpoint->family == AF_UNIX)
		return endpoint->address.local.sun_path[0]
			       ? 0
			       : permit_abstract(request, OP_BIND, endpoint);
	if (!socket_is_inet(endpoint) || network_of(request)->allow_all)
		return permit_other_family(request, OP_BIND, endpoint);
	int error = socket_inet_address(endpoint, &address);
	/* Whoever listens on such a port is sent a key. */
	const struct run_facts *run = &request->supervisor->policy->place.run;
	for (size_t i = 0; !error && i < run->key_port_count; i++)
		if (run->key_ports[i] == address.port)
			error = -EADDRINUSE;
	if (!error)
		error = permit_inet(request, OP_BIND, endpoint, &address);
	return !error && stands_beside_another(request, endpoint) ? -EADDRINUSE : error;
}
