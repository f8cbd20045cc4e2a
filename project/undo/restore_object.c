/* Gives one object its content and its attributes back, in place, so that all its names get them. */
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include "base/linux/fd.h"
#include "project/undo/restore.h"

enum { LONGEST_LIST = 65536 };

/* The system sets some, such as a security label, and may not let a user do so. */
static int xattr_error(const char *name, int result)
{
	return result < 0 && !strncmp(name, "user.", strlen("user.")) ? -errno : 0;
}

static int set_xattrs(struct arena *arena, const char *path, struct bytes rest)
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

static int set_flags(const char *path, uint32_t wanted)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	uint32_t flags = 0;
	if (fd_control(fd, IOCTL_GET_FLAGS, &flags) < 0 || !((flags ^ wanted) & USER_FLAGS))
		return 0;
	flags = (flags & ~USER_FLAGS) | (wanted & USER_FLAGS);
	return (int)fd_control(fd, IOCTL_SET_FLAGS, &flags);
}

static struct timespec timespec_of(int64_t time)
{
	int64_t rest = (time % NANOSECONDS + NANOSECONDS) % NANOSECONDS;
	return (struct timespec){ time / NANOSECONDS - (time < 0 && rest), rest };
}

/* Only its owner may, and a user can write other people's files. */
static int set_times(int fd, const struct object_state *state)
{
	struct timespec times[] = { timespec_of(state->accessed), timespec_of(state->modified) };
	return utimensat(AT_FDCWD, object_path(fd).text, times, 0) < 0 && errno != EPERM ? -errno
											 : 0;
}

/* A lease makes whoever opens the file wait until it is whole. Not every file can have one. */
int restore_content(struct journal *journal, struct object *object)
{
	REACH struct reach reach = { .journal = journal };
	AUTO_CLOSE int from = (int)result_of(open(object->copy->stem, O_RDONLY | O_CLOEXEC));
	int fd = from < 0 ? from : reach_object(&reach, object, S_IRUSR | S_IWUSR);
	unsigned what = object->discarded ? CHANGES_ATTRIBUTES : CHANGES_CONTENT;
	int error = fd < 0 ? fd : reach_announce(&reach, object, fd, what);
	if (error)
		return error;
	AUTO_CLOSE int to = open(object_path(fd).text, O_WRONLY | O_CLOEXEC);
	if (to < 0)
		return -errno;
	signal(SIGIO, SIG_IGN);
	fcntl(to, F_SETLEASE, F_WRLCK);
	if ((error = reach_check(&reach, object, fd)) ||
	    (error = (int)result_of(ftruncate(to, 0))) ||
	    (error = file_copy(from, to, journal->file)) ||
	    (error = set_times(fd, &object->before)))
		return error;
	return object_look(fd, "", &object->now);
}

static int set_description(struct reach *reach, struct object *object, int fd)
{
	uint32_t mode = object->before.mode;
	bool opens = S_ISREG(mode) || S_ISDIR(mode);
	struct short_name path = object_path(fd);
	if (opens)
		chmod(path.text, (mode & 0777) | S_IRUSR | S_IWUSR);
	int error = reach_announce(reach, object, fd, CHANGES_ATTRIBUTES);
	if (!error)
		error = set_xattrs(&reach->arena, path.text, object->xattrs);
	return error || !opens ? error : set_flags(path.text, object->flags);
}

int restore_attributes(struct journal *journal, struct object *object)
{
	REACH struct reach reach = { .journal = journal };
	const struct object_state *state = &object->before;
	int fd = reach_object(&reach, object, 0);
	int error = fd < 0 ? fd : reach_announce(&reach, object, fd, CHANGES_ATTRIBUTES);
	if (error)
		return error;
	struct stat now = { 0 };
	uint32_t mode = state->mode & 07777;
	/* What cannot be given back to its owner must not run as us instead. */
	if ((fstat(fd, &now) < 0 || now.st_uid != state->user || now.st_gid != state->group) &&
	    fchownat(fd, "", state->user, state->group, AT_EMPTY_PATH) < 0)
		mode &= ~(uint32_t)(S_ISUID | S_ISGID);
	if (geteuid() && now.st_uid != geteuid())
		return 0;
	error = object->described ? set_description(&reach, object, fd) : 0;
	if (!S_ISLNK(state->mode) && chmod(object_path(fd).text, mode) < 0)
		return -errno;
	if (error || (error = reach_check(&reach, object, fd)) || (error = set_times(fd, state)))
		return error;
	return object_look(fd, "", &object->now);
}

int restore_folder_time(struct journal *journal, struct object *object)
{
	REACH struct reach reach = { .journal = journal };
	int fd = reach_object(&reach, object, 0);
	int error = fd < 0 ? fd : reach_announce(&reach, object, fd, CHANGES_ATTRIBUTES);
	return error ? error : set_times(fd, &object->before);
}
