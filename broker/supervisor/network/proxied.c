#include "broker/supervisor/network/proxied.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <string.h>

#include "base/format.h"
#include "base/linux/fd.h"
#include "base/posix/passing.h"
#include "broker/proxy_call.h"
#include "broker/supervisor/core/caller.h"
#include "broker/supervisor/core/jobs.h"
#include "broker/supervisor/network/peers.h"
#include "broker/supervisor/network/socket_copies.h"
#include "policy/domain.h"

/*
 * A connect that must not block waits this long for the server, so that a refusal is reported as
 * one. After that it succeeds, and a failure shows as a reset.
 */
enum { SERVER_PATIENCE_MS = 250 };
/* Programs do not expect such a connect to be interrupted, so a signal waits for some ticks. */
enum { SIGNAL_PATIENCE_TICKS = 50 };
enum { END_PATIENCE_MS = 1000 };

struct proxied_call {
	const struct socket_call *endpoint;
	int channel;
	bool blocks;
	int answers, interruptions;
	struct proxy_call_answer answer;
};

/*
 * A socket that leads to the proxy shows the peer that the command asked for. Resolvers drop a reply
 * that seems to come from elsewhere. No verdict rests on this.
 *
 * Nothing tells us when a socket is closed, so a newer one takes its slot. The kernel counts inodes
 * up, which makes that rare, and the older socket then only shows its real peer, on loopback.
 */
enum { SLOTS = 65536 };

struct peer {
	ino_t inode;
	bool lookup;
	socklen_t length;
	struct sockaddr_in6 address; /* or the shorter struct sockaddr_in */
};

/* How struct msghdr begins. */
struct name_buffer {
	uint64_t address;
	socklen_t size;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct peer peers[SLOTS];

/* For a `lookup`, the address is also shown as a reply's source. */
static void remember_peer(int fd, const struct socket_call *asked, bool lookup)
{
	ino_t inode = socket_inode(fd);
	bool v6 = asked->address.any.sa_family == AF_INET6;
	HOLDING(&lock);
	peers[inode % SLOTS] =
		(struct peer){ inode, lookup,
			       v6 ? sizeof(asked->address.v6) : sizeof(asked->address.v4),
			       asked->address.v6 };
}

static void note_peer(const struct socket_call *endpoint)
{
	if (endpoint->closed_port && endpoint->type == SOCK_DGRAM) {
		struct socket_call asked = *endpoint;
		asked.address.v4.sin_port = htons(endpoint->closed_port);
		remember_peer(asked.fd, &asked, false);
		return;
	}
	ino_t inode = socket_inode(endpoint->fd);
	HOLDING(&lock);
	if (peers[inode % SLOTS].inode == inode)
		peers[inode % SLOTS].inode = 0;
}

static bool find_peer(struct call_request *request, struct peer *peer)
{
	ino_t inode = socket_inode_of(request, (int)request_argument(request, 1));
	HOLDING(&lock);
	*peer = peers[inode % SLOTS];
	return inode && peer->inode == inode;
}

static int write_address(struct call_request *request, const struct peer *peer,
			 struct name_buffer buffer)
{
	if ((int)buffer.size < 0)
		return -EINVAL;
	return caller_write(request, buffer.address, &peer->address,
			    buffer.size < peer->length ? buffer.size : peer->length);
}

/* For getpeername, recvfrom and recvmsg. */
static long handle_peer_name(struct call_request *request)
{
	enum action action = request->call->action;
	struct name_buffer buffer = { .address = request_value(request, 0) };
	struct peer peer;
	if (!find_peer(request, &peer) || (action != ACT_GETPEERNAME && !peer.lookup))
		return REPLY_CONTINUE;
	if (action == ACT_RECVMSG) {
		if (!caller_read(request, buffer.address, &buffer, sizeof(buffer)) &&
		    buffer.address)
			write_address(request, &peer, buffer);
		return REPLY_CONTINUE;
	}
	uint64_t size_at = request_value(request, 1);
	int error = caller_read(request, size_at, &buffer.size, sizeof(buffer.size));
	if (!error)
		error = write_address(request, &peer, buffer);
	/* The proxy's end has no name, so the kernel gives a length of 0 and leaves what we wrote. */
	if (action == ACT_RECVFROM)
		return REPLY_CONTINUE;
	return error ? error : caller_write(request, size_at, &peer.length, sizeof(peer.length));
}

/* By the variable's own spelling. Any other name of the socket gets the policy's usual answer. */
static bool is_for_agent(const struct call_request *request, const struct socket_call *endpoint)
{
	const struct policy *policy = request->supervisor->policy;
	const char *agent = policy->place.run.agent;
	return agent && endpoint->type == SOCK_STREAM &&
	       endpoint->address.any.sa_family == AF_UNIX &&
	       !strcmp(endpoint->address.bytes + PATH_OFFSET, agent) &&
	       !policy_decide(policy, OP_CONNECT, agent).allowed;
}

static bool proxied_takes(const struct call_request *request, const struct socket_call *endpoint)
{
	const struct network *network = &request->supervisor->policy->ir->network;
	struct inet_address to;
	if (endpoint->family == AF_UNIX)
		return request->call->action == ACT_CONNECT && is_for_agent(request, endpoint);
	if (!request->supervisor->policy->proxied || !socket_is_inet(endpoint) ||
	    socket_inet_address(endpoint, &to))
		return false;
	if (to.port == DNS_PORT || endpoint->type != SOCK_STREAM)
		return to.port == DNS_PORT;
	return inet_is_loopback(&to) ? to.port == network->http_proxy_port
				     : !inet_is_wildcard(&to) && to.port;
}

static bool is_listed_loopback(const struct call_request *request,
			       const struct socket_call *endpoint,
			       const struct inet_address *address)
{
	struct endpoint target;
	if (endpoint->type != SOCK_STREAM || !inet_is_loopback(address))
		return false;
	endpoint_of_address(address, &target);
	return domain_decide(&request->supervisor->policy->ir->network, &target).allowed;
}

static bool proxied_skips_bind(const struct call_request *request,
			       const struct socket_call *endpoint)
{
	const struct network *network = &request->supervisor->policy->ir->network;
	struct inet_address own;
	return endpoint->type == SOCK_DGRAM && socket_is_inet(endpoint) &&
	       !socket_inet_address(endpoint, &own) && inet_is_wildcard(&own) && !own.port &&
	       !network_serves(network);
}

/* Gives our end of a new channel to the proxy, or a negative errno. */
static int send_proxy_call(const struct supervisor *supervisor, uint8_t kind, int type)
{
	int pair[2];
	if (socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, pair) < 0)
		return -ENOBUFS;
	AUTO_CLOSE int ours = pair[0], theirs = pair[1];
	if (descriptor_send(supervisor->proxy, kind, theirs, MSG_NOSIGNAL | MSG_DONTWAIT))
		return fd_take(&ours);
	return errno == EPIPE ? -ENETDOWN : -ENOBUFS;
}

static void proxied_tell_end(const struct supervisor *supervisor)
{
	if (!supervisor->options->readable)
		return;
	AUTO_CLOSE int channel = send_proxy_call(supervisor, PROXY_CALL_END, SOCK_STREAM);
	if (channel >= 0)
		poll(&(struct pollfd){ .fd = channel, .events = POLLIN }, 1, END_PATIENCE_MS);
}

/* Puts a new channel in the place of the caller's socket. Gives our copy, or a negative errno. */
static int replace_socket(struct call_request *request, const struct socket_call *endpoint,
			  uint8_t kind, int type)
{
	int channel = request_hold(request, send_proxy_call(request->supervisor, kind, type));
	if (channel < 0)
		return channel;
	if (!socket_blocks(endpoint))
		fcntl(channel, F_SETFL, O_NONBLOCK);
	if (kind == PROXY_CALL_LOOKUP)
		remember_peer(channel, endpoint, true);
	int error = request_replace_descriptor(request, channel);
	return error ? error : channel;
}

static int proxied_lookup(struct call_request *request, struct socket_call *endpoint)
{
	int channel = replace_socket(request, endpoint, PROXY_CALL_LOOKUP, SOCK_SEQPACKET);
	if (channel < 0)
		return channel;
	*endpoint =
		(struct socket_call){ .fd = channel, .family = AF_UNIX, .type = SOCK_SEQPACKET };
	return 0;
}

/* Connects the command's socket to that port of the proxy's. */
static long connect_to_loopback(const struct socket_call *endpoint, uint16_t port)
{
	struct sockaddr_in v4 = { .sin_family = AF_INET,
				  .sin_port = htons(port),
				  .sin_addr = { htonl(INADDR_LOOPBACK) } };
	struct sockaddr_in6 v6 = { .sin6_family = AF_INET6,
				   .sin6_port = htons(port),
				   .sin6_addr.s6_addr = { [10] = 0xff, 0xff, 127, 0, 0, 1 } };
	if (endpoint->family == AF_INET)
		return result_of(connect(endpoint->fd, (struct sockaddr *)&v4, sizeof(v4)));
	setsockopt(endpoint->fd, IPPROTO_IPV6, IPV6_V6ONLY, &(int){ 0 }, sizeof(int));
	return result_of(connect(endpoint->fd, (struct sockaddr *)&v6, sizeof(v6)));
}

static void tell_source(const struct proxied_call *call)
{
	struct socket_call own = socket_bound_name(call->endpoint);
	if (own.family == AF_INET6)
		memcpy(&own.address.v4.sin_addr, own.address.v6.sin6_addr.s6_addr + 12,
		       sizeof(struct in_addr));
	send(call->channel, &own.address.v4, sizeof(own.address.v4), MSG_NOSIGNAL);
}

static int await_answers(struct proxied_call *call)
{
	struct pollfd channel = { .fd = call->channel, .events = POLLIN };
	while (call->answers < 2 && !call->answer.error) {
		int ready =
			poll(&channel, 1, call->answers && !call->blocks ? SERVER_PATIENCE_MS : -1);
		if (ready < 0 && ++call->interruptions > SIGNAL_PATIENCE_TICKS)
			return call->answers && !call->blocks ? 0 : -EINTR;
		if (!ready)
			break;
		if (ready > 0 && recv(call->channel, &call->answer, sizeof(call->answer), 0) !=
					 sizeof(call->answer))
			return -ENOBUFS;
		call->answers += ready > 0;
	}
	return -call->answer.error;
}

static long finish_connect(const struct call_request *request, void *payload)
{
	struct proxied_call *call = payload;
	(void)request;
	long result = await_answers(call);
	if (result)
		return result;
	result = connect_to_loopback(call->endpoint, call->answer.port);
	if (!result || result == -EINPROGRESS || result == -EINTR) {
		tell_source(call);
		remember_peer(call->endpoint->fd, call->endpoint, false);
	}
	socket_copies_settle(call->endpoint->fd, false);
	return result;
}

static bool is_unconnected(int fd)
{
	uint8_t state = TCP_CLOSE; /* the first member of struct tcp_info */
	getsockopt(fd, IPPROTO_TCP, TCP_INFO, &state, &(socklen_t){ sizeof(state) });
	return state == TCP_CLOSE;
}

static long proxied_connect(struct call_request *request, const struct socket_call *endpoint)
{
	if (endpoint->family == AF_UNIX) {
		int channel = replace_socket(request, endpoint, PROXY_CALL_AGENT, SOCK_STREAM);
		return channel < 0 ? channel : 0;
	}
	/* Programs connect again to learn how it went. The kernel answers that for any address. */
	if (!is_unconnected(endpoint->fd))
		return connect_to_loopback(
			endpoint, request->supervisor->policy->ir->network.http_proxy_port);
	struct proxy_call_request *wanted = arena_new(request->arena, struct proxy_call_request);
	struct proxied_call call = { .endpoint = endpoint, .blocks = socket_blocks(endpoint) };
	socket_inet_address(endpoint, &wanted->to);
	struct trap_process process = caller_process(request);
	wanted->pid = process.pid;
	format_into(wanted->exe, sizeof(wanted->exe), "%s", process.exe ? process.exe : "");
	format_into(wanted->cwd, sizeof(wanted->cwd), "%s", process.cwd ? process.cwd : "");
	call.channel = request_hold(
		request, send_proxy_call(request->supervisor, PROXY_CALL_CONNECT, SOCK_STREAM));
	if (call.channel < 0)
		return call.channel;
	if (send(call.channel, wanted, sizeof(*wanted), MSG_NOSIGNAL) != sizeof(*wanted))
		return -ENOBUFS;
	return job_start(request, finish_connect, &call);
}

const struct proxied_calls *const proxied_calls =
	&(const struct proxied_calls){ proxied_takes,   is_listed_loopback, proxied_skips_bind,
				       proxied_connect, proxied_lookup,     handle_peer_name,
				       note_peer,       proxied_tell_end };
