#include "broker/supervisor/network/peers.h"

#include <fcntl.h>
#include <sys/syscall.h>

#include "base/linux/fd.h"
#include "broker/supervisor/core/caller.h"
#include "broker/supervisor/network/sock_diag.h"

/* Nothing tells us when a socket is closed, so the oldest note makes way for a new one. */
enum { MOST_NOTES = 8192 };

struct party {
	struct ucred ids;
	uint32_t started; /* which tells it from a later holder of its pid */
};

/* One listen, or one connect. */
struct note {
	uint32_t place;            /* see place_of */
	uint32_t client, accepted; /* the inodes of the two ends, once they are known */
	struct party caller, server;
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

/* One number for where a server stands: a hash of its file's inode, and of the name that it bound. */
static uint32_t place_of(int fd, long name_call, uint32_t file)
{
	unsigned char name[sizeof(struct sockaddr_storage)];
	socklen_t length = sizeof(name);
	if (syscall(name_call, fd, name, &length) < 0)
		return 0;
	for (size_t i = 0; i < length; i++)
		file = (file ^ name[i]) * 16777619 + 1;
	return file;
}

/* An accepted socket has its listener's name and file. */
static uint32_t own_place(int fd, uint32_t inode)
{
	return place_of(fd, SYS_getsockname, sock_diag_inode(inode, false));
}

/* Zero if it has no peer. We take on a caller's user and group, so only the pid can be ours. */
static struct ucred kernels_answer(int fd)
{
	struct ucred ids = { 0 };
	if (!socket_option(fd, SO_ACCEPTCONN))
		getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &ids, &(socklen_t){ sizeof(ids) });
	return ids;
}

static struct party with_ids(struct party party, struct ucred told)
{
	told.pid = party.ids.pid;
	party.ids = told;
	return party;
}

static bool has_peers(const struct socket_call *endpoint)
{
	return endpoint->family == AF_UNIX && endpoint->type != SOCK_DGRAM;
}

void peers_note(struct call_request *request, const struct socket_call *endpoint)
{
	/* A socket that has a peer keeps it, and cannot listen. */
	if (!has_peers(endpoint) || kernels_answer(endpoint->fd).pid || caller_status(request))
		return;
	const struct status *caller = request->status;
	struct note made = { .client = (uint32_t)socket_inode(endpoint->fd),
			     .caller = { { caller->tgid, caller->euid, caller->egid },
					 (uint32_t)proc_stat_of(caller->tgid).started } };
	struct notes *notes = request->call->action == ACT_CONNECT ? &connects : &listens;
	if (notes == &listens)
		made.place = own_place(endpoint->fd, made.client);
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
	struct ucred told = kernels_answer(endpoint->fd);
	HOLDING(&lock);
	struct note *listen, *note = find_end((uint32_t)socket_inode(endpoint->fd));
	if (note && !told.pid)
		*note = (struct note){ 0 };
	if (!note || note->place || told.pid != request->supervisor->pid)
		return;
	note->place = place_of(endpoint->fd, SYS_getpeername, (uint32_t)endpoint->file);
	for (size_t age = 0; !note->server.ids.pid && (listen = note_at(&listens, age)); age++)
		if (listen->place == note->place)
			note->server = with_ids(listen->caller, told);
}

/*
 * Nothing ties an accepted socket to a client that has been closed. It is one of those that connected
 * to this place and were never asked about, which settles it if one process made them all,
 * and no note has been lost.
 */
static struct note *find_closed_client(uint32_t place)
{
	struct note *note, *oldest = NULL;
	if (connects.count > MOST_NOTES)
		return NULL;
	for (size_t age = 0; place && (note = note_at(&connects, age)); age++) {
		if (note->place != place || note->accepted)
			continue;
		if (oldest && oldest->caller.ids.pid != note->caller.ids.pid)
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
static struct party find_peer(struct call_request *request, int number)
{
	AUTO_CLOSE int fd = caller_descriptor(request, number);
	struct ucred told = kernels_answer(fd);
	if (fd >= 0 && told.pid != request->supervisor->pid)
		return (struct party){ 0 };
	uint32_t inode = (uint32_t)socket_inode_of(request, number);
	uint32_t peer = sock_diag_inode(inode, true), place = peer ? 0 : own_place(fd, inode);
	HOLDING(&lock);
	struct note *note = find_end(inode);
	if (note && note->client == inode)
		return note->server;
	if (!note && !(note = peer ? find_end(peer) : find_closed_client(place)))
		return (struct party){ 0 };
	note->accepted = inode;
	return fd < 0 ? note->caller : with_ids(note->caller, told);
}

/* A process that has gone gets the kernel's answer from before Linux 6.16. */
static int give_pidfd(const struct call_request *request, const struct party *peer)
{
	AUTO_CLOSE int pidfd = (int)syscall(NR_PIDFD_OPEN, peer->ids.pid, 0);
	if (pidfd < 0 || (uint32_t)proc_stat_of(peer->ids.pid).started != peer->started)
		return -EINVAL;
	return (int)reply_descriptor(request->supervisor, request->notification->id,
				     fd_take(&pidfd), O_CLOEXEC);
}

long handle_peer_process(struct call_request *request)
{
	struct party peer = find_peer(request, (int)request_argument(request, 1));
	int room, size = request->flags == OPTION_PEER_IDS ? sizeof(peer.ids) : sizeof(int);
	uint64_t answer = request_value(request, 0), room_at = request_value(request, 1);
	if (!peer.ids.pid || caller_read(request, room_at, &room, sizeof(room)) || room < 0)
		return REPLY_CONTINUE;
	size = room < size ? room : size;
	int error = caller_write(request, room_at, &size, sizeof(size));
	/* The descriptor takes the place of the pid, which comes first. */
	if (!error && request->flags == OPTION_PEER_PIDFD &&
	    (peer.ids.pid = give_pidfd(request, &peer)) < 0)
		error = peer.ids.pid;
	return error ? error : caller_write(request, answer, &peer.ids, (size_t)size);
}
