#include "project/undo/handles.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/linux/fd.h"

enum { PLACE = O_PATH | O_NOFOLLOW | O_CLOEXEC, MOST_OPEN = 4096 };

void reach_end(struct reach *reach)
{
	while (reach->count) {
		const struct held *held = &reach->held[--reach->count];
		if (held->mode)
			chmod(object_path(held->fd).text, held->mode & 07777);
		close(held->fd);
	}
	arena_free(&reach->arena);
}

/* The journal has heard of each folder above, so the last two names tell it where this is. */
int reach_announce_name(struct reach *reach, const struct name *name, int folder,
			struct journal_change *change)
{
	const struct name *above = name->folder->at;
	change->path = arena_printf(&reach->arena, "/%s/%s", above ? above->text : "", name->text);
	change->folder = folder;
	return reach->journal ? journal_before(reach->journal, change) : 0;
}

int reach_announce(struct reach *reach, struct object *object, int fd, unsigned what)
{
	struct journal_change change = { .what = what, .folder = -1, .object = fd };
	if (!reach->journal || !object->at)
		return 0;
	if (S_ISDIR(object->now.mode))
		return journal_before(reach->journal, &change);
	int folder = reach_object(reach, object->at->folder, S_IXUSR);
	return folder < 0 ? folder : reach_announce_name(reach, object->at, folder, &change);
}

static int look(const struct reach *reach, const struct object *object, int fd,
		struct object_state *state)
{
	int error = object_look(fd, "", state);
	bool written = S_ISREG(state->mode) && !object_same_content(state, &object->now);
	if (!error && (state->inode != object->now.inode ||
		       ((state->mode ^ object->now.mode) & S_IFMT) || (reach->journal && written)))
		return -ESTALE;
	return error;
}

int reach_check(const struct reach *reach, const struct object *object, int fd)
{
	struct object_state state;
	return look(reach, object, fd, &state);
}

/* Takes the descriptor, which may be the -1 of a call that has just failed. */
static int hold(struct reach *reach, struct object *object, int fd, uint32_t needs)
{
	struct object_state state;
	if (fd < 0)
		return -errno;
	size_t index = reach->count;
	arena_push(&reach->arena, reach->held, reach->count)->fd = fd;
	int error = look(reach, object, fd, &state);
	if (error || !(needs & ~state.mode) || !state.user || state.user != geteuid())
		return error ? error : fd;
	error = reach_announce(reach, object, fd, CHANGES_ATTRIBUTES);
	if (!error && !chmod(object_path(fd).text, (state.mode & 07777) | needs))
		reach->held[index].mode = state.mode;
	return error ? error : fd;
}

void reach_forget(struct object *folder)
{
	if (folder->is_open)
		close(folder->descriptor);
	folder->is_open = false;
}

/* The one that was opened first makes way, so that no tree can use up the descriptors. */
static int keep_open(struct object *folder, int fd)
{
	static struct object *kept[MOST_OPEN];
	static size_t next;
	if (fd < 0)
		return -errno;
	long room = sysconf(_SC_OPEN_MAX) / 2;
	next = (next + 1) % (size_t)(room > 0 && room < MOST_OPEN ? room : MOST_OPEN);
	if (kept[next])
		reach_forget(kept[next]);
	reach_forget(kept[next] = folder);
	folder->descriptor = fd;
	folder->is_open = true;
	return 0;
}

static int copy_of(int fd)
{
	return fcntl(fd, F_DUPFD_CLOEXEC, 0);
}

/* Its parent is open. */
static int step_down(struct journal *journal, struct object *folder)
{
	REACH struct reach reach = { .journal = journal };
	const struct name *name = folder->at;
	int above = hold(&reach, name->folder, copy_of(name->folder->descriptor), S_IXUSR);
	int fd = above < 0 ? above : hold(&reach, folder, openat(above, name->text, PLACE), 0);
	struct journal_change change = { .object = fd };
	int error = fd < 0 ? fd : reach_announce_name(&reach, name, above, &change);
	folder->announced = journal && !error;
	return error ? error : keep_open(folder, copy_of(fd));
}

static int open_folder(struct reach *reach, struct object *folder)
{
	struct object **way = NULL;
	size_t depth = 0;
	for (; folder->at && !(folder->is_open && (folder->announced || !reach->journal));
	     folder = folder->at->folder)
		*arena_push(&reach->arena, way, depth) = folder;
	int error = folder->is_open ? 0 : keep_open(folder, open("/", PLACE));
	while (!error && depth--)
		error = step_down(reach->journal, way[depth]);
	return error;
}

int reach_name(struct reach *reach, struct name *name, uint32_t needs)
{
	if (S_ISDIR(name->now->now.mode))
		return reach_object(reach, name->now, needs);
	int folder = reach_object(reach, name->folder, S_IXUSR);
	return folder < 0 ? folder
			  : hold(reach, name->now, openat(folder, name->text, PLACE), needs);
}

int reach_object(struct reach *reach, struct object *object, uint32_t needs)
{
	if (!object->now.mode)
		return -ENOENT;
	if (object->link)
		return hold(reach, object, open(object->link, PLACE), needs);
	if (!S_ISDIR(object->now.mode))
		return reach_name(reach, object->at, needs);
	int error = open_folder(reach, object);
	return error ? error : hold(reach, object, copy_of(object->descriptor), needs);
}
