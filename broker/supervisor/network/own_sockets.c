#include "broker/supervisor/network/own_sockets.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>

#include "base/keyset.h"
#include "base/linux/fd.h"
#include "broker/supervisor/core/session_file.h"
#include "base/linux/stamp.h"

enum { OPTION_COOKIE = 57, MOST_COOKIES = 1 << 20, MOST_FILES = 512 };

/* The descriptor keeps the inode's number from passing to someone else's socket. */
struct socket_file {
	int fd;
	dev_t device;
	ino_t inode;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct arena arena;
static struct keyset cookies = { .arena = &arena };
static struct socket_file files[MOST_FILES]; /* the oldest first */
static size_t file_count;
static int store, trusted_store;
static size_t facts_seen;
static struct keyset session_files = { .arena = &arena };

struct cookie_text {
	char text[sizeof("ffffffffffffffff")];
};

static struct cookie_text spell(uint64_t cookie)
{
	struct cookie_text spelt;
	snprintf(spelt.text, sizeof(spelt.text), "%llx", (unsigned long long)cookie);
	return spelt;
}

void own_sockets_share(int session_store, bool trusting)
{
	store = session_store;
	trusted_store = trusting ? session_store : 0;
}

struct stamp_text {
	char text[4 * sizeof(struct cookie_text)];
};

static struct stamp_text spell_stamp(const struct stamp *stamp)
{
	struct stamp_text spelt;
	snprintf(spelt.text, sizeof(spelt.text), "%s %s %s %s", spell(stamp->device).text,
		 spell(stamp->inode).text, spell(stamp->born).text, spell(stamp->handle).text);
	return spelt;
}

static void catch_up(void)
{
	for (struct fact fact; session_file_next(trusted_store, &facts_seen, &fact);)
		if (fact.kind == FACT_SOCKET)
			keyset_add_text(&cookies, spell(fact.stamp.inode).text);
		else if (fact.kind == FACT_SOCKET_FILE)
			keyset_add_text(&session_files, spell_stamp(&fact.stamp).text);
}

bool own_socket_file_in_session(int fd)
{
	struct stamp stamp;
	if (!trusted_store || stamp_of(fd, &stamp))
		return false;
	pthread_mutex_lock(&lock);
	catch_up();
	bool own = keyset_has_text(&session_files, spell_stamp(&stamp).text);
	pthread_mutex_unlock(&lock);
	return own;
}

/* The file may outlive our hold on it, so its number alone is not enough to know it by. */
static void share_file(int fd)
{
	struct fact fact = { .kind = FACT_SOCKET_FILE };
	if (store && !stamp_of(fd, &fact.stamp) && (fact.stamp.born || fact.stamp.handle))
		session_file_add(store, fact);
}

int own_socket_add(int fd)
{
	uint64_t cookie;
	socklen_t size = sizeof(cookie);
	if (getsockopt(fd, SOL_SOCKET, OPTION_COOKIE, &cookie, &size) < 0)
		return -errno;
	pthread_mutex_lock(&lock);
	bool room = cookies.count < MOST_COOKIES;
	if (room)
		keyset_add_text(&cookies, spell(cookie).text);
	pthread_mutex_unlock(&lock);
	session_file_add(store, (struct fact){ .kind = FACT_SOCKET, .stamp.inode = cookie });
	return room ? 0 : -ENOBUFS;
}

bool own_socket(uint64_t cookie)
{
	pthread_mutex_lock(&lock);
	catch_up();
	bool own = keyset_has_text(&cookies, spell(cookie).text);
	pthread_mutex_unlock(&lock);
	return own;
}

/* Forgets the files that have been removed, and the oldest if there is still no room. */
static void make_room(void)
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
	share_file(fd);
	pthread_mutex_lock(&lock);
	make_room();
	files[file_count++] = (struct socket_file){ fd_take(&fd), status.st_dev, status.st_ino };
	pthread_mutex_unlock(&lock);
}

bool own_socket_file(const struct stat *status)
{
	bool own = false;
	pthread_mutex_lock(&lock);
	for (size_t i = 0; !own && i < file_count; i++)
		own = files[i].device == status->st_dev && files[i].inode == status->st_ino;
	pthread_mutex_unlock(&lock);
	return own;
}
