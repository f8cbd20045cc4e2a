#include "broker/supervisor/network/peers.h"

#include <fcntl.h>
#include <sys/syscall.h>

#include "base/linux/fd.h"
#include "broker/supervisor/core/caller.h"
#include "broker/supervisor/network/sock_diag.h"

/* Nothing tells us when a socket is closed, so the oldest note makes way for a new one. */
enum { MOST_NOTES = 8192 };

/* One listen, or one connect. */
struct note {
	uint32_t place;            /* see place_of */
	uint32_t client, accepted; /* the inodes of the two ends, once they are known */
	struct ucred caller, server;
};

struct notes {
	struct note items[MOST_NOTES];
	size_t count;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
/* Apart, so that no number of connections pushes their listener out. */
static struct notes listens, connects;

/* The note that `age` others have followed, or NULL. */
static struct note *note_at(struct notes *notes, size_t age)
{
	return age < notes->count && age < MOST_NOTES
		       ? &notes->items[(notes->count - 1 - age) % MOST_NOTES]
		       : NULL;
}

/* One number for where a server stands: the inode of its file, or a hash of its abstract name. */
static uint32_t place_of(const struct socket_call *named, uint32_t file)
{
	for (size_t i = PATH_OFFSET; !named->address.local.sun_path[0] && i < named->length; i++)
		file = (file ^ (unsigned char)named->address.bytes[i]) * 16777619 + 1;
	return file;
}

/* An accepted socket has its listener's name and file. */
static uint32_t own_place(int fd, uint32_t inode)
{
	struct socket_call own = socket_bound_name(&(struct socket_call){ .fd = fd });
	return place_of(&own, sock_diag_inode(inode, false));
}

/* The pid comes first, and the kernel gives as much as there is room for. */
static pid_t peer_pid(int fd)
{
	return socket_option(fd, SO_PEERCRED);
}

static bool has_peers(const struct socket_call *endpoint)
{
	return endpoint->family == AF_UNIX && endpoint->type != SOCK_DGRAM;
}

void peers_note(struct call_request *request, const struct socket_call *endpoint)
{
	bool connecting = request->call->action == ACT_CONNECT;
	/* A socket that has a peer keeps it. */
	if (!has_peers(endpoint) || (connecting && peer_pid(endpoint->fd)) ||
	    caller_status(request))
		return;
	const struct status *caller = request->status;
	uint32_t inode = (uint32_t)socket_inode(endpoint->fd);
	struct note made = { .place = connecting ? place_of(endpoint, (uint32_t)endpoint->file)
						 : own_place(endpoint->fd, inode),
			     .client = inode,
			     .caller = { caller->tgid, caller->euid, caller->egid } };
	struct notes *notes = connecting ? &connects : &listens;
	HOLDING(&lock);
	notes->items[notes->count++ % MOST_NOTES] = made;
}

static struct note *find_end(uint32_t inode)
{
	struct note *note;
	for (size_t age = 0; inode && (note = note_at(&connects, age)); age++)
		if (note->client == inode || note->accepted == inode)
			return note;
	return NULL;
}

void peers_confirm(const struct call_request *request, const struct socket_call *endpoint)
{
	if (!has_peers(endpoint))
		return;
	pid_t server = peer_pid(endpoint->fd);
	HOLDING(&lock);
	struct note *listen, *note = find_end((uint32_t)socket_inode(endpoint->fd));
	if (note && !server)
		*note = (struct note){ 0 };
	if (!note || server != request->supervisor->pid)
		return;
	for (size_t age = 0; !note->server.pid && (listen = note_at(&listens, age)); age++)
		if (listen->place == note->place)
			note->server = listen->caller;
}

/*
 * Nothing ties an accepted socket to a client that has been closed. It is one of those that connected
 * to this place and were never asked about, which settles it if one process made them all.
 */
static struct note *find_closed_client(uint32_t place)
{
	struct note *note, *oldest = NULL;
	for (size_t age = 0; place && (note = note_at(&connects, age)); age++) {
		if (note->place != place || note->accepted)
			continue;
		if (oldest && oldest->caller.pid != note->caller.pid)
			return NULL;
		oldest = note;
	}
	return oldest;
}

ino_t socket_inode_of(struct call_request *request, int number)
{
	struct stat status;
	const char *name = arena_printf(request->arena, "fd/%d", number);
	return caller_stat(request, name, &status) || !S_ISSOCK(status.st_mode) ? 0 : status.st_ino;
}

/* Its pid is 0 where the kernel's answer is right, or we have no better. */
static struct ucred find_peer(struct call_request *request, int number)
{
	uint32_t inode = (uint32_t)socket_inode_of(request, number);
	uint32_t peer = sock_diag_inode(inode, true), place = 0;
	AUTO_CLOSE int fd = peer ? -1 : caller_descriptor(request, number);
	if (peer_pid(fd) == request->supervisor->pid)
		place = own_place(fd, inode);
	HOLDING(&lock);
	struct note *note = find_end(inode);
	if (note && note->client == inode)
		return note->server;
	if (!note && !(note = peer ? find_end(peer) : find_closed_client(place)))
		return (struct ucred){ 0 };
	note->accepted = inode;
	return note->caller;
}

long handle_peer_process(struct call_request *request)
{
	struct ucred peer = find_peer(request, (int)request_argument(request, 1));
	int room, size = request->flags == OPTION_PEER_IDS ? sizeof(peer) : sizeof(peer.pid);
	uint64_t answer = request_value(request, 0), room_at = request_value(request, 1);
	if (!peer.pid || caller_read(request, room_at, &room, sizeof(room)) || room < 0)
		return REPLY_CONTINUE;
	size = room < size ? room : size;
	int error = caller_write(request, room_at, &size, sizeof(size));
	if (!error && request->flags == OPTION_PEER_PIDFD) {
		int pidfd = (int)result_of(syscall(NR_PIDFD_OPEN, peer.pid, 0));
		peer.pid = pidfd < 0 ? pidfd
				     : (int)reply_descriptor(request->supervisor,
							     request->notification->id, pidfd,
							     O_CLOEXEC);
		error = peer.pid < 0 ? peer.pid : 0;
	}
	return error ? error : caller_write(request, answer, &peer, (size_t)size);
}
