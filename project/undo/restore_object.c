/* Gives one object its content and its attributes back, in place, so that all its names get them. */
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>

#include "base/linux/fd.h"
#include "project/undo/restore.h"

static struct timespec timespec_of(int64_t time)
{
	int64_t rest = (time % NANOSECONDS + NANOSECONDS) % NANOSECONDS;
	return (struct timespec){ time / NANOSECONDS - (time < 0 && rest), rest };
}

/* Only a file's owner may set its times, though others may write it. */
static int set_times(int fd, const struct object_state *state)
{
	struct timespec times[] = { timespec_of(state->accessed), timespec_of(state->modified) };
	return utimensat(AT_FDCWD, fd_link(fd).text, times, 0) < 0 && errno != EPERM ? -errno : 0;
}

/* A lease makes whoever opens the file wait until it is whole. Not every file can have one. */
int restore_content(struct journal *journal, struct object *object)
{
	HANDLES struct handles handles = { .journal = journal };
	AUTO_CLOSE int from = (int)result_of(open(object->copy->stem, O_RDONLY | O_CLOEXEC));
	int fd = from < 0 ? from : handles_open(&handles, object, S_IRUSR | S_IWUSR);
	unsigned what = object->discarded ? CHANGES_ATTRIBUTES : CHANGES_CONTENT;
	int error = fd < 0 ? fd : handles_announce(&handles, object, fd, what);
	if (error)
		return error;
	AUTO_CLOSE int to = open(fd_link(fd).text, O_WRONLY | O_CLOEXEC);
	if (to < 0)
		return -errno;
	signal(SIGIO, SIG_IGN);
	fcntl(to, F_SETLEASE, F_WRLCK);
	if ((error = handles_check(&handles, object, fd)) ||
	    (error = (int)result_of(ftruncate(to, 0))) ||
	    (error = file_copy(from, to, journal->file)) ||
	    (error = set_times(fd, &object->before)))
		return error;
	return object_look(fd, "", &object->now);
}

static int set_description(struct handles *handles, struct object *object, int fd)
{
	uint32_t mode = object->before.mode;
	bool opens = S_ISREG(mode) || S_ISDIR(mode);
	struct short_name path = fd_link(fd);
	if (opens)
		chmod(path.text, (mode & 0777) | S_IRUSR | S_IWUSR);
	int error = handles_announce(handles, object, fd, CHANGES_ATTRIBUTES);
	if (!error)
		error = object_set_xattrs(&handles->arena, path.text, object->xattrs);
	return error || !opens ? error : object_set_flags(path.text, object->flags);
}

int restore_attributes(struct journal *journal, struct object *object)
{
	HANDLES struct handles handles = { .journal = journal };
	const struct object_state *state = &object->before;
	int fd = handles_open(&handles, object, 0);
	int error = fd < 0 ? fd : handles_announce(&handles, object, fd, CHANGES_ATTRIBUTES);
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
	error = object->described ? set_description(&handles, object, fd) : 0;
	if (!S_ISLNK(state->mode) && chmod(fd_link(fd).text, mode) < 0)
		return -errno;
	if (error || (error = handles_check(&handles, object, fd)) ||
	    (error = set_times(fd, state)))
		return error;
	return object_look(fd, "", &object->now);
}

int restore_folder_time(struct journal *journal, struct object *object)
{
	HANDLES struct handles handles = { .journal = journal };
	int fd = handles_open(&handles, object, 0);
	int error = fd < 0 ? fd : handles_announce(&handles, object, fd, CHANGES_ATTRIBUTES);
	return error ? error : set_times(fd, &object->before);
}
