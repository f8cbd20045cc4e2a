#include "broker/supervisor/network/peers.h"

#include <errno.h>

#include "broker/supervisor/core/caller.h"
#include "broker/supervisor/core/reply.h"
#include "broker/supervisor/core/worker.h"

/*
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

void peers_remember(int fd, const struct socket_call *asked, bool lookup)
{
	struct stat status;
	bool v6 = asked->address.any.sa_family == AF_INET6;
	if (fstat(fd, &status) < 0)
		return;
	HOLDING(&lock);
	peers[status.st_ino % SLOTS] =
		(struct peer){ status.st_ino, lookup,
			       v6 ? sizeof(asked->address.v6) : sizeof(asked->address.v4),
			       asked->address.v6 };
}

void peers_forget(int fd)
{
	struct stat status;
	if (fstat(fd, &status) < 0)
		return;
	HOLDING(&lock);
	if (peers[status.st_ino % SLOTS].inode == status.st_ino)
		peers[status.st_ino % SLOTS].inode = 0;
}

/* Through /proc, since a container may refuse us a copy of the descriptor. */
static bool find_peer(struct call_request *request, struct peer *peer)
{
	struct stat status;
	const char *name = arena_printf(request->arena, "fd/%d", (int)request_argument(request, 1));
	if (caller_stat(request, name, &status) || !S_ISSOCK(status.st_mode))
		return false;
	HOLDING(&lock);
	*peer = peers[status.st_ino % SLOTS];
	return peer->inode == status.st_ino;
}

static int write_address(struct call_request *request, const struct peer *peer,
			 struct name_buffer buffer)
{
	if ((int)buffer.size < 0)
		return -EINVAL;
	return caller_write(request, buffer.address, &peer->address,
			    buffer.size < peer->length ? buffer.size : peer->length);
}

static int write_by_pointers(struct call_request *request, const struct peer *peer)
{
	struct name_buffer buffer = { .address = request_value(request, 0) };
	int error =
		caller_read(request, request_value(request, 1), &buffer.size, sizeof(buffer.size));
	return error ? error : write_address(request, peer, buffer);
}

static long handle_getpeername(struct call_request *request)
{
	struct peer peer;
	if (!find_peer(request, &peer))
		return REPLY_CONTINUE;
	int error = write_by_pointers(request, &peer);
	return error ? error
		     : caller_write(request, request_value(request, 1), &peer.length,
				    sizeof(peer.length));
}

/* The proxy's end has no name, so the kernel gives a length of 0 and leaves what we wrote there. */
static long handle_recvfrom(struct call_request *request)
{
	struct peer peer;
	if (find_peer(request, &peer) && peer.lookup)
		write_by_pointers(request, &peer);
	return REPLY_CONTINUE;
}

static long handle_recvmsg(struct call_request *request)
{
	struct peer peer;
	struct name_buffer buffer;
	if (find_peer(request, &peer) && peer.lookup &&
	    !caller_read(request, request_value(request, 0), &buffer, sizeof(buffer)) &&
	    buffer.address)
		write_address(request, &peer, buffer);
	return REPLY_CONTINUE;
}

long handle_peer_name(struct call_request *request)
{
	enum action action = request->call->action;
	if (action == ACT_GETPEERNAME)
		return handle_getpeername(request);
	return action == ACT_RECVFROM ? handle_recvfrom(request) : handle_recvmsg(request);
}
