#include "broker/supervisor/network/socket_copies.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "base/linux/fd.h"
#include "broker/supervisor/network/sock_diag.h"
#include "broker/supervisor/core/worker.h"

/* A socket with no name harms nobody, and may be in a message on its way to another process. */
enum { PATIENCE_TICKS = 100, MOST_KEPT = 16384 };

struct kept {
	int fd;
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
static struct kept *list;
static size_t count, allocated, most;
static bool sweeper_started;

static struct kept *find(ino_t inode)
{
	for (size_t i = count; i-- > 0;)
		if (list[i].inode == inode)
			return &list[i];
	return NULL;
}

static ino_t socket_inode(int fd)
{
	struct stat status;
	return !fstat(fd, &status) && S_ISSOCK(status.st_mode) ? status.st_ino : 0;
}

/* The last entry takes its place. */
static void drop(struct kept *kept)
{
	close(kept->fd);
	*kept = list[--count];
}

static int option_of(int fd, int option)
{
	int value = 0;
	socklen_t size = sizeof(value);
	getsockopt(fd, SOL_SOCKET, option, &value, &size);
	return value;
}

/* Whether no later call needs us to act on it. A datagram socket can always be aimed anew. */
static bool is_settled(int fd)
{
	struct sockaddr_storage peer;
	socklen_t size = sizeof(peer);
	int type = option_of(fd, SO_TYPE);
	return (type == SOCK_STREAM || type == SOCK_SEQPACKET) &&
	       (option_of(fd, SO_ACCEPTCONN) || !getpeername(fd, (struct sockaddr *)&peer, &size));
}

static bool has_name(int fd)
{
	union {
		struct sockaddr any;
		struct sockaddr_in inet; /* both families keep the port in the same place */
	} name = { 0 };
	socklen_t size = sizeof(name);
	getsockname(fd, &name.any, &size);
	return name.any.sa_family == AF_UNIX ? size > sizeof(sa_family_t) : name.inet.sin_port != 0;
}

/* The kernel is asked for the peer, since a later connect may or may not have changed it. */
static bool leads_outside(int fd)
{
	union {
		struct sockaddr_in v4;
		struct sockaddr_in6 v6;
	} peer;
	bool v6 = option_of(fd, SO_DOMAIN) == AF_INET6;
	socklen_t size = v6 ? sizeof(peer.v6) : sizeof(peer.v4);
	if (getsockopt(fd, SOL_SOCKET, SO_PEERNAME, &peer, &size) < 0)
		return false;
	struct destination to = { .type = option_of(fd, SO_TYPE),
				  .address = { .v6 = v6, .port = ntohs(peer.v4.sin_port) } };
	if (v6)
		memcpy(to.address.bytes, &peer.v6.sin6_addr, sizeof(peer.v6.sin6_addr));
	else
		memcpy(to.address.bytes, &peer.v4.sin_addr, sizeof(peer.v4.sin_addr));
	return !network_allows(network, OP_CONNECT, &to.address, to.type == SOCK_STREAM) &&
	       sock_diag_holder(&to) == HOLDER_OTHER;
}

/* A socket that is `lost` may only be hidden from us, and must not reach a later holder unwatched. */
static bool settle(struct kept *kept, bool lost)
{
	bool settled = is_settled(kept->fd);
	bool cut = kept->watched && ((lost && !settled) || leads_outside(kept->fd));
	if (cut)
		shutdown(kept->fd, SHUT_RDWR);
	if (settled || lost)
		drop(kept);
	return !cut;
}

static void note_holder(ino_t inode, struct slot slot)
{
	struct kept *kept = find(inode);
	if (kept && kept->missed) {
		kept->slot = slot;
		kept->missed = 0;
		kept->doomed = false;
	}
}

static void sweep(bool patient)
{
	bool search = false;
	for (size_t i = 0; i < count; i++) {
		struct kept *kept = &list[i];
		kept->missed = holders_socket_in(kept->slot) == kept->inode ? 0 : kept->missed + 1;
		kept->doomed = kept->missed &&
			       (!patient || kept->missed > PATIENCE_TICKS || has_name(kept->fd));
		search |= kept->doomed;
	}
	if (search)
		holders_search(note_holder);
	for (size_t i = count; i-- > 0;)
		if (list[i].doomed)
			settle(&list[i], true);
}

static void *sweep_each_tick(void *unused)
{
	for (;;) {
		poll(NULL, 0, TICK_MS);
		pthread_mutex_lock(&lock);
		for (size_t i = count; i-- > 0;)
			settle(&list[i], false);
		sweep(true);
		while (!count)
			pthread_cond_wait(&filled, &lock);
		pthread_mutex_unlock(&lock);
	}
	return unused;
}

static int reserve(void)
{
	pthread_t thread;
	sweeper_started = sweeper_started || worker_start(&thread, sweep_each_tick, NULL, true);
	if (count >= most)
		sweep(false);
	return !sweeper_started ? -ENOBUFS : count < most ? 0 : -ENFILE;
}

static struct kept *append(int fd, ino_t inode)
{
	int copy = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	if (copy < 0)
		return NULL;
	if (count == allocated)
		(void)arena_push(&arena, list, allocated);
	list[count] = (struct kept){ .fd = copy, .inode = inode };
	pthread_cond_signal(&filled);
	return &list[count++];
}

static void keep_inherited(int fd)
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
	most = limit.rlim_cur / 2 < MOST_KEPT ? limit.rlim_cur / 2 : MOST_KEPT;
	network = &supervisor->policy->ir->network;
	if (!supervisor->plan->kernel.getfd_blocked)
		return;
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		keep_inherited(fd);
	for (size_t i = 0; i < supervisor->options->inherit_count; i++)
		keep_inherited(supervisor->options->inherit[i]);
	if (count)
		socket_copies_reserve();
}

int socket_copies_reserve(void)
{
	pthread_mutex_lock(&lock);
	int error = reserve();
	pthread_mutex_unlock(&lock);
	return error;
}

int socket_copies_add(int fd, struct slot slot, bool watched)
{
	ino_t inode = socket_inode(fd);
	pthread_mutex_lock(&lock);
	struct kept *kept = find(inode);
	if (!kept)
		kept = append(fd, inode);
	if (kept) {
		kept->slot = slot;
		kept->watched |= watched;
	}
	pthread_mutex_unlock(&lock);
	return kept ? 0 : -ENFILE;
}

int socket_copies_copy(ino_t inode)
{
	pthread_mutex_lock(&lock);
	const struct kept *kept = find(inode);
	long copy = kept ? result_of(fcntl(kept->fd, F_DUPFD_CLOEXEC, 0)) : -EISCONN;
	pthread_mutex_unlock(&lock);
	return (int)copy;
}

bool socket_copies_settle(int fd, bool watched)
{
	pthread_mutex_lock(&lock);
	struct kept *kept = count ? find(socket_inode(fd)) : NULL;
	/* It was let go if it still had an earlier connection, which another thread then undid. */
	if (watched && !kept && (kept = append(fd, socket_inode(fd))))
		kept->watched = true;
	bool whole = kept ? settle(kept, false) : !watched;
	pthread_mutex_unlock(&lock);
	return whole;
}

void socket_copies_sweep(void)
{
	pthread_mutex_lock(&lock);
	sweep(true);
	pthread_mutex_unlock(&lock);
}
