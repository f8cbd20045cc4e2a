#include "project/journal/objects.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <time.h>

#include "base/linux/stamp.h"
#include "base/text.h"

enum { MOST_WAITS = 20, LONGEST_LIST = 65536 };

struct short_name object_file(uint32_t number, const char *suffix)
{
	struct short_name name;
	snprintf(name.text, sizeof(name.text), "%u%s", number, suffix);
	return name;
}

static int64_t read_clock(clockid_t clock)
{
	struct timespec now;
	clock_gettime(clock, &now);
	return (int64_t)now.tv_sec * NANOSECONDS + now.tv_nsec;
}

int64_t journal_now(void)
{
	return read_clock(CLOCK_REALTIME);
}

int64_t stamps_now(void)
{
	return read_clock(CLOCK_REALTIME_COARSE);
}

void stamps_wait_past(int64_t time)
{
	for (int i = 0; i < MOST_WAITS && stamps_now() <= time; i++)
		poll(NULL, 0, 1);
}

static int64_t nanoseconds(struct moment moment)
{
	return (int64_t)((uint64_t)moment.seconds * NANOSECONDS + moment.nanoseconds);
}

int object_look(int folder, const char *name, struct object_state *state)
{
	struct full_status it = { 0 };
	*state = (struct object_state){ 0 };
	if (syscall(SYS_statx, folder, name, AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW,
		    WANT_BASICS | WANT_BIRTH, &it) < 0)
		return errno == ENOENT ? 0 : -errno;
	*state = (struct object_state){ .device = it.device,
					.inode = it.inode,
					.size = it.size,
					.special = it.special,
					.born = it.known & WANT_BIRTH ? nanoseconds(it.born) : 0,
					.changed = nanoseconds(it.changed),
					.modified = nanoseconds(it.modified),
					.accessed = nanoseconds(it.accessed),
					.mode = it.mode,
					.user = it.user,
					.group = it.group,
					.links = it.links };
	return 0;
}

uint64_t object_origin(const struct object_state *state)
{
	return state->born ? (uint64_t)state->born : state->device;
}

void *object_value(struct keyset *set, const struct object_state *state, uint64_t origin,
		   size_t size)
{
	uint64_t key[] = { origin, state->inode, state->mode & S_IFMT };
	return keyset_value(set, key, sizeof(key), size);
}

bool object_same_content(const struct object_state *a, const struct object_state *b)
{
	return a->size == b->size && a->modified == b->modified;
}

bool object_is_as_left(const struct object_state *state, const struct object_state *left)
{
	return state->changed <= left->changed ||
	       (object_same_content(state, left) && state->mode == left->mode &&
		state->user == left->user && state->group == left->group);
}

static int add_xattr(const char *path, const char *name, struct text *out)
{
	long size = result_of(getxattr(path, name, NULL, 0));
	char *value = arena_alloc(out->arena, size > 0 ? (size_t)size : 1, 1);
	if (size > 0)
		size = result_of(getxattr(path, name, value, (size_t)size));
	if (size < 0)
		return (int)size;
	uint32_t stored = (uint32_t)size;
	text_add_bytes(out, name, strlen(name) + 1);
	text_add_bytes(out, &stored, sizeof(stored));
	text_add_bytes(out, value, stored);
	return 0;
}

static int add_xattrs(const char *path, struct text *out)
{
	long size = result_of(listxattr(path, NULL, 0));
	if (size <= 0)
		return size == -EOPNOTSUPP ? 0 : (int)size;
	char *names = arena_alloc(out->arena, (size_t)size + 1, 1);
	size = result_of(listxattr(path, names, (size_t)size));
	int error = size < 0 ? (int)size : 0;
	for (const char *name = names; !error && name < names + size; name += strlen(name) + 1)
		error = add_xattr(path, name, out);
	return error;
}

long object_attributes(int object, uint32_t mode, struct text *out)
{
	struct short_name path = fd_link(object);
	int error = add_xattrs(path.text, out);
	if (error || !(S_ISREG(mode) || S_ISDIR(mode)))
		return error;
	AUTO_CLOSE int fd = open(path.text, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	uint32_t flags = 0;
	if (fd < 0)
		return -errno;
	fd_control(fd, IOCTL_GET_FLAGS, &flags);
	return flags;
}

uint64_t object_weight(int fd)
{
	uint64_t weight = 0;
	for (off_t at, end = 0; (at = file_next_data(fd, end)) != FILE_NO_MORE_DATA &&
				(end = lseek(fd, at, SEEK_HOLE)) > at;)
		weight += (uint64_t)(end - at);
	return weight;
}

/* The system sets some, such as a security label, and may not let a user do so. */
static int xattr_error(const char *name, int result)
{
	return result < 0 && text_starts_with(name, "user.") ? -errno : 0;
}

int object_set_xattrs(struct arena *arena, const char *path, struct bytes rest)
{
	char *names = arena_alloc(arena, LONGEST_LIST + 1, 1);
	int error = 0;
	listxattr(path, names, LONGEST_LIST);
	for (const char *name = names; !error && *name; name += strlen(name) + 1)
		error = xattr_error(name, removexattr(path, name));
	while (!error && rest.size) {
		const char *name = (const char *)rest.data;
		uint32_t size;
		size_t head = strnlen(name, rest.size) + 1 + sizeof(size);
		if (head > rest.size)
			return -EBADMSG;
		memcpy(&size, name + head - sizeof(size), sizeof(size));
		if (size > rest.size - head)
			return -EBADMSG;
		error = xattr_error(name, setxattr(path, name, name + head, size, 0));
		rest = (struct bytes){ rest.data + head + size, rest.size - head - size };
	}
	return error;
}

int object_set_flags(const char *path, uint32_t wanted)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	uint32_t flags = 0;
	if (fd_control(fd, IOCTL_GET_FLAGS, &flags) < 0 || !((flags ^ wanted) & USER_FLAGS))
		return 0;
	flags = (flags & ~USER_FLAGS) | (wanted & USER_FLAGS);
	return (int)fd_control(fd, IOCTL_SET_FLAGS, &flags);
}
