#include "broker/supervisor/core/found.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>

#include "base/linux/fd.h"
#include "base/linux/stamp.h"
#include "base/path.h"
#include "base/text.h"
#include "broker/supervisor/core/claims.h"

enum { LONGEST_LOCATION = 256 * 1024, GUESS_ABOVE = 4 };

int fd_reopen(const struct supervisor *supervisor, int fd, int flags)
{
	flags = (flags & ~(O_NOFOLLOW | O_CREAT)) | O_CLOEXEC;
	return (int)result_of(openat(supervisor->own_fds, fd_number(fd).text, flags, 0));
}

bool same_inode(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/*
 * A removed file is judged by the name that it had. A live one may be named like that too, and
 * behind a folder that cannot be searched there is no telling, which is a negative errno.
 */
static int is_removed(int fd, const char *path)
{
	struct stat held;
	struct stat named;
	if (fstat(fd, &held) < 0)
		return -errno;
	if (!held.st_nlink)
		return true;
	if (lstat(path, &named) < 0)
		return errno == EACCES ? -EACCES : true;
	return !same_inode(&held, &named);
}

static bool is_memory_file(int fd, const char *path)
{
	struct stat held;
	struct stat root;
	return text_starts_with(path, "/memfd:") && !fstat(fd, &held) && !stat("/", &root) &&
	       held.st_dev != root.st_dev;
}

static int read_location(struct call_request *request, int fd, const char **path, bool *removed)
{
	static const char mark[] = " (deleted)";
	char text[PATH_MAX + 1];
	ssize_t length =
		readlinkat(request->supervisor->own_fds, fd_number(fd).text, text, PATH_MAX);
	if (length < 0)
		return -errno;
	if (length == PATH_MAX)
		return -ENAMETOOLONG;
	text[length] = '\0';

	*path = NULL;
	ssize_t unmarked = length - (ssize_t)strlen(mark);
	int gone = unmarked > 0 && !strcmp(text + unmarked, mark) ? is_removed(fd, text) : 0;
	if (gone < 0)
		return gone;
	*removed = gone;
	if (gone) {
		if (is_memory_file(fd, text))
			return 0;
		length = unmarked;
	}
	if (text[0] == '/')
		*path = arena_strndup(request->arena, text, (size_t)length);
	return 0;
}

static bool prepend_name(struct call_request *request, int parent, int child, struct strings *names)
{
	struct stat wanted;
	AUTO_CLOSE_LIST DIR *list = proc_list(parent, ".");
	if (!list || fstat(child, &wanted) < 0)
		return false;
	const struct dirent *entry = NULL;
	for (struct stat status; (entry = readdir(list));)
		if (!fstatat(parent, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) &&
		    same_inode(&status, &wanted) && !name_is_dots(entry->d_name))
			break;
	if (entry)
		strings_add(request->arena, names, arena_strdup(request->arena, entry->d_name));
	return entry;
}

/* The last deep path that was found: a guess for the next, which is checked before it is used. */
enum { DEEP_PATH_SIZE = LONGEST_LOCATION + PATH_MAX + NAME_MAX + 2 };

static char *recall_deep(struct call_request *request)
{
	LOCKED struct locked_state *state = supervisor_lock(request->supervisor);
	return state->deep_path ? arena_strdup(request->arena, state->deep_path) : NULL;
}

static void remember_deep(struct call_request *request, const char *path)
{
	LOCKED struct locked_state *state = supervisor_lock(request->supervisor);
	if (!state->deep_path)
		state->deep_path = arena_array(state->lasting, char, DEEP_PATH_SIZE);
	if (strlen(path) < DEEP_PATH_SIZE)
		memcpy(state->deep_path, path, strlen(path) + 1);
}

/* Opens a folder by a path of any length, following no link. */
static int open_deep(struct arena *arena, const char *path)
{
	AUTO_CLOSE int held = -1;
	for (const char *end = path + strlen(path); path < end;) {
		const char *stop = end - path < PATH_MAX ? end : memrchr(path, '/', PATH_MAX);
		int next = open_exact(held < 0 ? AT_FDCWD : held,
				      arena_strndup(arena, path, (size_t)(stop - path)),
				      O_PATH | O_DIRECTORY, 0);
		if (next < 0)
			return next;
		fd_close(&held);
		held = next;
		path = stop + 1;
	}
	return fd_take(&held);
}

/* The kernel names nothing deeper than PATH_MAX, but relative calls work there. */
static int climb_to_location(struct call_request *request, int fd, const char **path)
{
	struct strings names = { 0 };
	AUTO_CLOSE int held = -1;
	/* Work stays in one deep folder, or moves a little way down or up from it. */
	char *guess = recall_deep(request);
	for (int i = 0; guess && i < GUESS_ABOVE; i++)
		*strrchr(guess, '/') = '\0';
	AUTO_CLOSE int guessed = guess ? open_deep(request->arena, guess) : -1;
	int error = -ENAMETOOLONG;
	for (size_t length = 0; error == -ENAMETOOLONG && length < LONGEST_LOCATION;) {
		AUTO_CLOSE int parent = openat(fd, "..", O_PATH | O_CLOEXEC);
		if (parent < 0 || !prepend_name(request, parent, fd, &names))
			return -ENAMETOOLONG;
		length += strlen(names.items[names.count - 1]) + 1;
		fd_close(&held);
		fd = held = fd_take(&parent);
		*path = guess;
		error = guessed >= 0 && fd_same_place(fd, guessed)
				? 0
				: read_location(request, fd, path, &(bool){ false });
	}
	if (error || !*path)
		return -ENAMETOOLONG;
	struct text whole = { .arena = request->arena };
	text_add(&whole, *path);
	while (names.count)
		text_printf(&whole, "/%s", names.items[--names.count]);
	*path = whole.data;
	remember_deep(request, *path);
	return 0;
}

int location_of(struct call_request *request, int fd, const char **path, bool *removed)
{
	int error = read_location(request, fd, path, removed);
	return error == -ENAMETOOLONG ? climb_to_location(request, fd, path) : error;
}

int found_descriptor(struct call_request *request, int fd, struct found *found)
{
	found->parent = -1;
	found->object = fd;
	found->looked = false;
	int error = fd < 0 ? fd : found_look(found);
	if (error)
		return error;
	claim_location(request, found->status.st_dev);
	return location_of(request, fd, &found->path, &found->removed);
}

int found_refresh(struct call_request *request, struct found *found)
{
	const char *folder = NULL;
	if (!claims_saw_rename(request))
		return 0;
	int error = location_of(request, found->parent, &folder, &found->removed);
	if (error || !folder)
		return error ? error : -ENOTDIR;
	found->path = path_join(request->arena, folder, found->leaf);
	return 0;
}

int found_look(struct found *found)
{
	if (found->looked)
		return 0;
	int result = found->parent < 0 ? fstat(found->object, &found->status)
				       : fstatat(found->parent, found->leaf, &found->status,
						 AT_SYMLINK_NOFOLLOW);
	if (result < 0 && errno != ENOENT)
		return -errno;
	found->looked = true;
	found->exists = result == 0;
	return 0;
}

int found_object(struct call_request *request, struct found *found)
{
	if (found->object < 0)
		found->object = request_hold(
			request, (int)result_of(openat(found->parent, found->leaf,
						       O_PATH | O_NOFOLLOW | O_CLOEXEC)));
	return found->object;
}
