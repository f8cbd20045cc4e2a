#include "base/host.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/text.h"

#ifdef __APPLE__
#include <crt_externs.h>
#include <mach-o/dyld.h>
#define environ (*_NSGetEnviron())

static bool own_path(char path[PATH_MAX])
{
	char launched[PATH_MAX];
	uint32_t size = sizeof(launched);
	return _NSGetExecutablePath(launched, &size) == 0 && realpath(launched, path);
}
#else
static bool own_path(char path[PATH_MAX])
{
	ssize_t length = readlink("/proc/self/exe", path, PATH_MAX);
	if (length <= 0 || length == PATH_MAX)
		return false;
	path[length] = '\0';
	return true;
}
#endif

char **host_start(struct arena *arena, char **argv)
{
	(void)arena;
	return argv;
}

char **host_environment(struct arena *arena)
{
	(void)arena;
	return environ;
}

const char *host_sibling_program(struct arena *arena, const char *name)
{
	char self[PATH_MAX];
	const char *slash = own_path(self) ? strrchr(self, '/') : NULL;
	if (!slash)
		return NULL;
	const char *path = arena_printf(arena, "%.*s/%s", (int)(slash - self), self, name);
	return access(path, X_OK) == 0 ? path : NULL;
}

static int read_to_end(int fd, size_t limit, struct text *content)
{
	char chunk[4096];
	for (;;) {
		ssize_t count = read(fd, chunk, sizeof(chunk));
		if (count < 0 && errno == EINTR)
			continue;
		if (count <= 0)
			return count < 0 ? errno : 0;
		if ((size_t)count > limit - content->length)
			return EFBIG;
		text_add_bytes(content, chunk, (size_t)count);
	}
}

/* Spares a large file the copies of a growing buffer. */
static int reserve(int fd, size_t limit, struct text *content)
{
	struct stat status;
	if (fstat(fd, &status) < 0 || !S_ISREG(status.st_mode))
		return 0;
	if ((uint64_t)status.st_size > limit)
		return EFBIG;
	content->capacity = (size_t)status.st_size + 1;
	content->data = arena_alloc(content->arena, content->capacity, 1);
	return 0;
}

int host_read_file(struct arena *arena, const char *path, size_t limit, struct bytes *content)
{
	int fd = path ? open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY)
		      : fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
	if (fd < 0)
		return errno;
	struct text text = { .arena = arena };
	int error = reserve(fd, limit, &text);
	if (!error)
		error = read_to_end(fd, limit, &text);
	close(fd);
	*content = (struct bytes){ (const unsigned char *)text_string(&text), text.length };
	return error;
}

int host_first_byte(const char *path)
{
	struct stat status;
	unsigned char byte;
	if (lstat(path, &status) < 0 || !S_ISREG(status.st_mode))
		return -1;
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK | O_NOFOLLOW);
	if (fd < 0)
		return -1;
	bool got = pread(fd, &byte, 1, 0) == 1;
	close(fd);
	return got ? byte : -1;
}

int host_write(int fd, const void *data, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t count = write(fd, (const char *)data + done, size - done);
		if (count >= 0)
			done += (size_t)count;
		else if (errno == EAGAIN) /* Node hands its children non-blocking pipes. */
			poll(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, -1);
		else if (errno != EINTR)
			return errno;
	}
	return 0;
}

void host_ignore_broken_pipes(void)
{
	signal(SIGPIPE, SIG_IGN);
}

int64_t host_now_ms(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

bool host_is_terminal(int fd)
{
	return isatty(fd);
}

bool host_is_open(int fd)
{
	return fcntl(fd, F_GETFD) >= 0;
}

bool host_is_writable(int fd)
{
	int flags = fcntl(fd, F_GETFL);
	return flags >= 0 && (flags & O_ACCMODE) != O_RDONLY;
}
