#include "cli/undo/reach.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/linux/fd.h"

enum { PLACE = O_PATH | O_NOFOLLOW | O_CLOEXEC };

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

int reach_announce(struct reach *reach, const struct object *object, int fd, unsigned what)
{
	if (!reach->journal || !object->at)
		return 0;
	struct journal_change change = { .what = what,
					 .path = path_now(&reach->arena, object->at),
					 .folder = -1,
					 .object = fd };
	return journal_before(reach->journal, &change);
}

/* Takes the descriptor. */
static int hold(struct reach *reach, const struct object *object, int fd, uint32_t needs)
{
	struct stat status;
	if (fd < 0)
		return fd;
	struct held *held = arena_push(&reach->arena, reach->held, reach->count);
	held->fd = fd;
	if (fstat(fd, &status) < 0 || status.st_ino != object->now.inode ||
	    ((status.st_mode ^ object->now.mode) & S_IFMT))
		return -ESTALE;
	if (!(needs & ~status.st_mode) || !status.st_uid || status.st_uid != geteuid())
		return fd;
	int error = reach_announce(reach, object, fd, CHANGES_ATTRIBUTES);
	if (!error && !chmod(object_path(fd).text, (status.st_mode & 07777) | needs))
		held->mode = status.st_mode;
	return error ? error : fd;
}

/* So that no depth of tree can use up the descriptors. */
static void let_go_of_parent(struct reach *reach)
{
	struct held *parent = &reach->held[reach->count - 2];
	if (parent->mode)
		return;
	close(parent->fd);
	*parent = reach->held[--reach->count];
}

int reach_object(struct reach *reach, const struct object *object, uint32_t needs)
{
	if (!object->now.mode)
		return -ENOENT;
	const struct object **way = NULL;
	size_t depth = 0;
	for (; object->at; object = object->at->folder)
		*arena_push(&reach->arena, way, depth) = object;
	int fd = (int)result_of(open(object->link ? object->link : "/", PLACE));
	fd = hold(reach, object, fd, depth ? S_IXUSR : needs);
	while (fd >= 0 && depth--) {
		fd = (int)result_of(openat(fd, way[depth]->at->text, PLACE));
		fd = hold(reach, way[depth], fd, depth ? S_IXUSR : needs);
		if (fd >= 0)
			let_go_of_parent(reach);
	}
	return fd;
}
