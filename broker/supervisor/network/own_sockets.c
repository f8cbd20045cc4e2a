#include "broker/supervisor/network/own_sockets.h"

#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "base/keyset.h"
#include "base/linux/fd.h"
#include "broker/supervisor/core/session_file.h"
#include "broker/supervisor/core/supervisor.h"

enum { OPTION_COOKIE = 57, MOST_STAMPS = 1 << 20, MOST_FILES = 512 };

/*
 * Where a stamp is not complete, a descriptor keeps its inode's number from passing to someone else's
 * socket. It also keeps a watcher of the file's folder from hearing that this was removed.
 */
struct socket_file {
	int fd;
	dev_t device;
	ino_t inode;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct arena arena;
/* A socket's stamp is its cookie alone, in place of an inode. A file's has a device too. */
static struct keyset stamps = { .arena = &arena };
static struct socket_file files[MOST_FILES]; /* the oldest first */
static size_t file_count;
static int session_file, trusted_file;
static size_t stamps_read;

void own_sockets_share(int file, bool trusting)
{
	session_file = file;
	trusted_file = trusting ? file : 0;
}

static bool is_known(const struct stamp *stamp)
{
	HOLDING(&lock);
	for (struct stamp shared; session_file_next(trusted_file, &stamps_read, &shared);)
		keyset_add(&stamps, &shared, sizeof(shared));
	return keyset_has(&stamps, stamp, sizeof(*stamp));
}

static bool remember(const struct stamp *stamp)
{
	HOLDING(&lock);
	bool fits = stamps.count < MOST_STAMPS;
	if (fits)
		keyset_add(&stamps, stamp, sizeof(*stamp));
	return fits;
}

int own_socket_add(int fd)
{
	struct stamp stamp = { 0 };
	socklen_t size = sizeof(stamp.inode);
	if (getsockopt(fd, SOL_SOCKET, OPTION_COOKIE, &stamp.inode, &size) < 0)
		return -errno;
	session_file_add(session_file, &stamp);
	return remember(&stamp) ? 0 : -ENOBUFS;
}

bool own_socket(uint64_t cookie)
{
	return is_known(&(struct stamp){ .inode = cookie });
}

/* Forgets the files that have been removed, and the oldest if the list is still full. */
static void forget_files(void)
{
	size_t left = 0;
	for (size_t i = 0; i < file_count; i++) {
		if (fd_has_name(files[i].fd))
			files[left++] = files[i];
		else
			close(files[i].fd);
	}
	if (left == MOST_FILES) {
		close(files[0].fd);
		memmove(files, files + 1, --left * sizeof(*files));
	}
	file_count = left;
}

void own_socket_file_add(int folder, const char *name)
{
	struct stat status;
	AUTO_CLOSE int fd = openat(folder, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	if (fd < 0 || fstat(fd, &status) < 0 || !S_ISSOCK(status.st_mode))
		return;
	/* The file may outlive our hold on it, so its number alone is not enough to know it by. */
	struct stamp stamp = { 0 };
	if (!stamp_of(fd, &stamp) && (stamp.born || stamp.handle))
		session_file_add(session_file, &stamp);
	if (stamp.born && stamp.handle && remember(&stamp))
		return;
	HOLDING(&lock);
	forget_files();
	files[file_count++] = (struct socket_file){ fd_take(&fd), status.st_dev, status.st_ino };
}

bool own_socket_file(int fd)
{
	struct stat status;
	struct stamp stamp;
	if (fstat(fd, &status) < 0)
		return false;
	bool own = !stamp_of(fd, &stamp) && is_known(&stamp);
	HOLDING(&lock);
	for (size_t i = 0; !own && i < file_count; i++)
		own = files[i].device == status.st_dev && files[i].inode == status.st_ino;
	return own;
}
