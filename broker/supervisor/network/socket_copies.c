#include "broker/supervisor/network/socket_copies.h"

#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/resource.h>

#include "base/format.h"
#include "base/linux/fd.h"
#include "base/linux/proc.h"
#include "base/text.h"
#include "broker/supervisor/network/datagrams.h"
#include "broker/supervisor/network/sock_diag.h"

/* A socket with no name harms nobody, and may be in a message on its way to another process. */
enum { PATIENCE_TICKS = 100, MOST_COPIES = 16384, PATH_SIZE = 48 };

struct socket_copy {
	int fd, voice;
	ino_t inode;
	struct slot slot; /* where the command last had it */
	unsigned missed;  /* how many sweeps in a row have not found it there */
	bool doomed;      /* unless this sweep finds it elsewhere */
	bool watched;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t filled = PTHREAD_COND_INITIALIZER;
static const struct network *network;
static struct arena arena;
static struct socket_copy *list;
static size_t count, allocated, most;
static bool sweeper_started;

static struct socket_copy *find(ino_t inode)
{
	for (size_t i = count; i-- > 0;)
		if (list[i].inode == inode)
			return &list[i];
	return NULL;
}

/* The last entry takes its place. */
static void drop(struct socket_copy *copy)
{
	close(copy->fd);
	fd_close(&copy->voice);
	*copy = list[--count];
}

/* Whether no later call needs us to act on it. A datagram socket can always be aimed anew. */
static bool is_settled(int fd)
{
	struct sockaddr_storage peer;
	socklen_t size = sizeof(peer);
	int type = socket_option(fd, SO_TYPE);
	return (type == SOCK_STREAM || type == SOCK_SEQPACKET) &&
	       (socket_option(fd, SO_ACCEPTCONN) > 0 ||
		!getpeername(fd, (struct sockaddr *)&peer, &size));
}

static bool has_name(int fd)
{
	struct socket_call own = socket_bound_name(&(struct socket_call){ .fd = fd });
	/* Both IP families keep the port in the same place. */
	return own.address.any.sa_family == AF_UNIX ? own.length > PATH_OFFSET
						    : own.address.v4.sin_port != 0;
}

/* The kernel is asked for the peer, since a later connect may or may not have changed it. */
static bool leads_outside(int fd)
{
	struct socket_call peer = { .fd = fd, .family = socket_option(fd, SO_DOMAIN) };
	struct destination to = { .type = socket_option(fd, SO_TYPE) };
	peer.length = peer.family == AF_INET6 ? sizeof(peer.address.v6) : sizeof(peer.address.v4);
	if (getsockopt(fd, SOL_SOCKET, SO_PEERNAME, &peer.address, &peer.length) < 0)
		return false;
	socket_inet_address(&peer, &to.address);
	return !network_allows(network, OP_CONNECT, &to.address, to.type == SOCK_STREAM) &&
	       sock_diag_holder(&to) == HOLDER_OTHER;
}

/* A socket that is `lost` may only be hidden from us, and must not reach a later holder unwatched. */
static bool settle(struct socket_copy *copy, bool lost)
{
	bool settled = is_settled(copy->fd);
	bool cut = copy->watched && ((lost && !settled) || leads_outside(copy->fd));
	if (cut)
		shutdown(copy->fd, SHUT_RDWR);
	if (settled || lost)
		drop(copy);
	return !cut;
}

/* Its inode, or 0. The link's text is read, since a stat could hang on another file system. */
static ino_t socket_in(struct slot slot)
{
	static const char prefix[] = "socket:[";
	char path[PATH_SIZE], target[PATH_SIZE] = "";
	format_into(path, sizeof(path), "/proc/%d/fd/%d", (int)slot.tid, slot.number);
	errno = 0;
	if (readlink(path, target, sizeof(target) - 1) < 0 || !text_starts_with(target, prefix))
		return 0;
	return number_at(target + strlen(prefix), 10, NULL);
}

static void search_process(pid_t pid)
{
	AUTO_CLOSE int process = proc_open(pid);
	AUTO_CLOSE_LIST DIR *fds = proc_list(process, "fd");
	for (struct slot slot = { pid, 0 }; (slot.number = proc_next(fds)) >= 0;) {
		ino_t inode = socket_in(slot);
		if (!inode && errno == EACCES)
			break; /* Landlock keeps us out of a process that is not confined. */
		struct socket_copy *copy = inode ? find(inode) : NULL;
		if (copy && copy->missed) {
			copy->slot = slot;
			copy->missed = 0;
			copy->doomed = false;
		}
	}
}

static void sweep(bool patient)
{
	bool search = false;
	for (size_t i = 0; i < count; i++) {
		struct socket_copy *copy = &list[i];
		copy->missed = socket_in(copy->slot) == copy->inode ? 0 : copy->missed + 1;
		copy->doomed = copy->missed &&
			       (!patient || copy->missed > PATIENCE_TICKS || has_name(copy->fd));
		search |= copy->doomed;
	}
	AUTO_CLOSE_LIST DIR *all = search ? proc_list_all() : NULL;
	for (pid_t pid; (pid = proc_next(all)) >= 0;)
		if (pid != getpid())
			search_process(pid);
	for (size_t i = count; i-- > 0;)
		if (list[i].doomed)
			settle(&list[i], true);
}

static void *sweep_each_tick(void *unused)
{
	for (;;) {
		poll(NULL, 0, TICK_MS);
		HOLDING(&lock);
		for (size_t i = count; i-- > 0;)
			settle(&list[i], false);
		sweep(true);
		while (!count)
			pthread_cond_wait(&filled, &lock);
	}
	return unused;
}

int socket_copies_reserve(void)
{
	HOLDING(&lock);
	sweeper_started = sweeper_started || worker_start(NULL, sweep_each_tick, NULL);
	if (count >= most)
		sweep(false);
	return !sweeper_started ? -ENOBUFS : count < most ? 0 : -ENFILE;
}

static struct socket_copy *append(int fd, ino_t inode)
{
	int ours = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	if (ours < 0)
		return NULL;
	if (count == allocated)
		(void)arena_push(&arena, list, allocated);
	list[count] = (struct socket_copy){ .fd = ours, .voice = -1, .inode = inode };
	pthread_cond_signal(&filled);
	return &list[count++];
}

static void copy_inherited(int fd)
{
	ino_t inode = socket_inode(fd);
	if (inode && !is_settled(fd) && !find(inode))
		append(fd, inode);
}

void socket_copies_init(const struct supervisor *supervisor)
{
	/* Half of our descriptors are left for everything else. */
	struct rlimit limit = { 0 };
	getrlimit(RLIMIT_NOFILE, &limit);
	most = limit.rlim_cur / 2 < MOST_COPIES ? limit.rlim_cur / 2 : MOST_COPIES;
	network = &supervisor->policy->ir->network;
	if (!supervisor->plan->kernel.getfd_blocked)
		return;
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		copy_inherited(fd);
	for (size_t i = 0; i < supervisor->options->inherit_count; i++)
		copy_inherited(supervisor->options->inherit[i]);
	if (count)
		socket_copies_reserve();
}

int socket_copies_add(int fd, struct slot slot, bool watched)
{
	ino_t inode = socket_inode(fd);
	HOLDING(&lock);
	struct socket_copy *copy = find(inode);
	if (!copy)
		copy = append(fd, inode);
	if (copy) {
		copy->slot = slot;
		copy->watched |= watched;
	}
	return copy ? 0 : -ENFILE;
}

int socket_copies_copy(ino_t inode)
{
	HOLDING(&lock);
	const struct socket_copy *copy = find(inode);
	return copy ? (int)result_of(fcntl(copy->fd, F_DUPFD_CLOEXEC, 0)) : -EISCONN;
}

int socket_copies_voice(const struct socket_call *endpoint)
{
	HOLDING(&lock);
	struct socket_copy *copy = find(socket_inode(endpoint->fd));
	if (!copy)
		return -EBADF;
	if (copy->voice < 0)
		copy->voice = datagram_voice(endpoint);
	return copy->voice < 0 ? copy->voice
			       : (int)result_of(fcntl(copy->voice, F_DUPFD_CLOEXEC, 0));
}

bool socket_copies_settle(int fd, bool watched)
{
	HOLDING(&lock);
	struct socket_copy *copy = count ? find(socket_inode(fd)) : NULL;
	/*
	 * A sweep drops the copy of a socket that still has an earlier connection. Another thread may
	 * then undo that connection, so the socket that this call connected must be copied again.
	 */
	if (watched && !copy && (copy = append(fd, socket_inode(fd))))
		copy->watched = true;
	return copy ? settle(copy, false) : !watched;
}

void socket_copies_sweep(void)
{
	HOLDING(&lock);
	sweep(true);
}
