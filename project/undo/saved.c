#include "project/undo/saved.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "base/host.h"
#include "base/linux/fd.h"
#include "base/linux/checksum.h"
#include "base/path.h"
#include "project/undo/handles.h"

enum { LARGEST_READ = 1 << 30 }; /* git applies no larger patch */

static const char *link_of(struct arena *arena, const struct saved_object *saved)
{
	return arena_printf(arena, "%s" JOURNAL_LINK, saved->stem);
}

/* A run that nobody asked for keeps some files apart, and may have dropped any. */
static void find_in_unasked(struct arena *arena, struct object *object, struct saved_object *saved)
{
	const char *spare = arena_printf(arena, "%s/" JOURNAL_SPARE "/%s", saved->run->path,
					 path_leaf(saved->stem));
	const char *stems[] = { saved->stem, spare };
	bool found = false;
	for (size_t i = 0; i < COUNT_OF(stems) && !found; i++) {
		saved->stem = stems[i];
		found = !access(link_of(arena, saved), F_OK) || !access(saved->stem, F_OK);
	}
	if (saved->run->thinned && (!saved->copied || access(saved->stem, F_OK) < 0)) {
		object->unkept |= !object->copy && S_ISREG(object->before.mode) &&
				  (saved->copied || !found || (object->what & CHANGES_CONTENT));
		saved->copied = false;
	}
}

void saved_find(struct arena *arena, struct object *object)
{
	for (size_t i = 0; i < object->saved_count && !S_ISDIR(object->before.mode); i++) {
		struct saved_object *saved = &object->saved[i];
		if (saved->wanted && (saved->run->traits & RUN_IS_UNASKED))
			find_in_unasked(arena, object, saved);
		if (!object->copy && !object->unkept &&
		    (saved->run->version == 1 ? !access(saved->stem, F_OK) : saved->copied))
			object->copy = saved;
		const char *link = object->now.mode ? NULL : link_of(arena, saved);
		if (link && !object_look(AT_FDCWD, link, &object->now) && object->now.mode) {
			object->link = link;
			object->linker = saved->run;
		}
	}
}

bool saved_match(const struct object *object, int fd)
{
	char a[1 << 16];
	char b[sizeof(a)];
	if (object->before.size != object->now.size)
		return false;
	AUTO_CLOSE int one = open(object->copy->stem, O_RDONLY | O_CLOEXEC);
	AUTO_CLOSE int other = open(fd_link(fd).text, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	for (off_t at = 0;;) {
		off_t first = file_next_data(one, at);
		off_t second = file_next_data(other, at);
		if ((at = first < second ? first : second) == FILE_NO_MORE_DATA)
			return lseek(one, 0, SEEK_END) == lseek(other, 0, SEEK_END);
		ssize_t size = pread(one, a, sizeof(a), at);
		if (size <= 0 || pread(other, b, sizeof(b), at) != size ||
		    memcmp(a, b, (size_t)size) != 0)
			return false;
		at += size;
	}
}

/* Version 1 has no checksum, and gives only the size that the file had just before. */
static bool is_whole(const struct saved_object *copy)
{
	AUTO_CLOSE int fd = open(copy->stem, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	off_t size = lseek(fd, 0, SEEK_END);
	if (size < 0 || !copy->copied)
		return size >= 0 && (uint64_t)size >= copy->size;
	return (uint64_t)size == copy->size && checksum_file(fd) == copy->checksum;
}

/* A link is the very file, which a program that still has it open may have added to. */
const struct run *saved_check(struct object *object)
{
	if (object->copy && (object->content_differs || !object->now.mode))
		return is_whole(object->copy) ? NULL : object->copy->run;
	bool shrunk = object->link && !object->copy && object->now.size < object->before.size;
	return shrunk ? object->linker : NULL;
}

void saved_drop_links(struct arena *arena, const struct object *object)
{
	for (size_t i = 0; (object->what & CHANGES_EXISTENCE) && i < object->saved_count; i++)
		unlink(link_of(arena, &object->saved[i]));
}

int saved_read(struct arena *arena, struct object *object, bool old, struct bytes *content)
{
	*content = bytes_of(old && object->target ? object->target : "");
	if (old && object->copy)
		return host_read_file(arena, object->copy->stem, LARGEST_READ, content);
	if (old && object->target)
		return 0;
	HANDLES struct handles handles = { 0 };
	int fd = handles_open(&handles, object, 0);
	if (fd < 0)
		return -fd;
	if (S_ISREG(object->now.mode))
		return host_read_file(arena, fd_link(fd).text, LARGEST_READ, content);
	char *target = arena_alloc(arena, PATH_MAX + 1, 1);
	int error = readlinkat(fd, "", target, PATH_MAX) < 0 ? errno : 0;
	*content = bytes_of(target);
	return error;
}
