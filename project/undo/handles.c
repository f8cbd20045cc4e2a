#include "project/undo/handles.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/linux/fd.h"

enum { PLACE = O_PATH | O_NOFOLLOW | O_CLOEXEC, MOST_OPEN = 4096 };

void handles_close(struct handles *handles)
{
	while (handles->count) {
		const struct held *held = &handles->held[--handles->count];
		if (held->mode)
			chmod(fd_link(held->fd).text, held->mode & 07777);
		close(held->fd);
	}
	arena_free(&handles->arena);
}

/* The journal has heard of each folder above, so the last two names tell it where this is. */
int handles_announce_name(struct handles *handles, const struct name *name, int folder,
			  struct journal_change *change)
{
	const struct name *above = name->folder->at;
	change->path =
		arena_printf(&handles->arena, "/%s/%s", above ? above->text : "", name->text);
	change->folder = folder;
	return handles->journal ? journal_before(handles->journal, change) : 0;
}

int handles_announce(struct handles *handles, struct object *object, int fd, unsigned what)
{
	struct journal_change change = { .what = what, .folder = -1, .object = fd };
	if (!handles->journal || !object->at)
		return 0;
	if (S_ISDIR(object->now.mode))
		return journal_before(handles->journal, &change);
	int folder = handles_open(handles, object->at->folder, S_IXUSR);
	return folder < 0 ? folder : handles_announce_name(handles, object->at, folder, &change);
}

static int look(const struct handles *handles, const struct object *object, int fd,
		struct object_state *state)
{
	int error = object_look(fd, "", state);
	bool written = S_ISREG(state->mode) && !object_same_content(state, &object->now);
	if (!error &&
	    (state->inode != object->now.inode || ((state->mode ^ object->now.mode) & S_IFMT) ||
	     (handles->journal && written)))
		return -ESTALE;
	return error;
}

int handles_check(const struct handles *handles, const struct object *object, int fd)
{
	struct object_state state;
	return look(handles, object, fd, &state);
}

/* Takes the descriptor, which may be the -1 of a call that has just failed. */
static int hold(struct handles *handles, struct object *object, int fd, uint32_t needs)
{
	struct object_state state;
	if (fd < 0)
		return -errno;
	size_t index = handles->count;
	arena_push(&handles->arena, handles->held, handles->count)->fd = fd;
	int error = look(handles, object, fd, &state);
	if (error || !(needs & ~state.mode) || !state.user || state.user != geteuid())
		return error ? error : fd;
	error = handles_announce(handles, object, fd, CHANGES_ATTRIBUTES);
	if (!error && !chmod(fd_link(fd).text, (state.mode & 07777) | needs))
		handles->held[index].mode = state.mode;
	return error ? error : fd;
}

void handles_forget(struct object *folder)
{
	if (folder->is_open)
		close(folder->descriptor);
	folder->is_open = false;
}

/* The oldest open folder is closed, so that no tree can use up the descriptors. */
static int keep_open(struct object *folder, int fd)
{
	static struct object *opened[MOST_OPEN];
	static size_t next;
	if (fd < 0)
		return -errno;
	long most = sysconf(_SC_OPEN_MAX) / 2;
	next = (next + 1) % (size_t)(most > 0 && most < MOST_OPEN ? most : MOST_OPEN);
	if (opened[next])
		handles_forget(opened[next]);
	handles_forget(opened[next] = folder);
	folder->descriptor = fd;
	folder->is_open = true;
	return 0;
}

static int copy_of(int fd)
{
	return fcntl(fd, F_DUPFD_CLOEXEC, 0);
}

/* The folder's parent must be open. */
static int step_down(struct journal *journal, struct object *folder)
{
	HANDLES struct handles handles = { .journal = journal };
	const struct name *name = folder->at;
	int above = hold(&handles, name->folder, copy_of(name->folder->descriptor), S_IXUSR);
	int fd = above < 0 ? above : hold(&handles, folder, openat(above, name->text, PLACE), 0);
	struct journal_change change = { .object = fd };
	int error = fd < 0 ? fd : handles_announce_name(&handles, name, above, &change);
	folder->announced = journal && !error;
	return error ? error : keep_open(folder, copy_of(fd));
}

static int open_folder(struct handles *handles, struct object *folder)
{
	struct object **way = NULL;
	size_t depth = 0;
	for (; folder->at && !(folder->is_open && (folder->announced || !handles->journal));
	     folder = folder->at->folder)
		*arena_push(&handles->arena, way, depth) = folder;
	int error = folder->is_open ? 0 : keep_open(folder, open("/", PLACE));
	while (!error && depth--)
		error = step_down(handles->journal, way[depth]);
	return error;
}

int handles_open_name(struct handles *handles, struct name *name, uint32_t needs)
{
	if (S_ISDIR(name->now->now.mode))
		return handles_open(handles, name->now, needs);
	int folder = handles_open(handles, name->folder, S_IXUSR);
	return folder < 0 ? folder
			  : hold(handles, name->now, openat(folder, name->text, PLACE), needs);
}

int handles_open(struct handles *handles, struct object *object, uint32_t needs)
{
	if (!object->now.mode)
		return -ENOENT;
	if (object->link)
		return hold(handles, object, open(object->link, PLACE), needs);
	if (!S_ISDIR(object->now.mode))
		return handles_open_name(handles, object->at, needs);
	int error = open_folder(handles, object);
	return error ? error : hold(handles, object, copy_of(object->descriptor), needs);
}
