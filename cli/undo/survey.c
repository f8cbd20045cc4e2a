#include "cli/undo/survey.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/linux/fd.h"
#include "base/linux/listing.h"
#include "base/path.h"
#include "cli/undo/reach.h"

static bool has_moved(const struct object *folder)
{
	for (; folder->at; folder = folder->at->folder)
		if (folder->at->before != folder)
			return true;
	return false;
}

static int add_entries(struct history *history, struct object *folder, int fd)
{
	struct folder_listing listing;
	int error = listing_read(history->arena, object_path(fd).text, &listing);
	for (size_t i = 0; i < listing.count; i++)
		history_name(history, folder, listing.items[i].name);
	return -error;
}

/* What the runs never touched is as it was. */
static void take_as_untouched(struct name *name)
{
	struct object *object = name->now;
	name->before = object;
	if (object->is_new) {
		object->is_new = false;
		object->home = name;
	}
}

static int look_into(struct history *history, struct object *folder, bool thorough)
{
	bool whole = folder->is_new ? folder->at->changed : thorough && has_moved(folder);
	if (!whole && !folder->entries)
		return 0;
	REACH struct reach reach = { 0 };
	int fd = reach_object(&reach, folder, whole ? S_IRUSR | S_IXUSR : S_IXUSR);
	int error = fd < 0 ? fd : whole ? add_entries(history, folder, fd) : 0;
	for (struct name *name = folder->entries; !error && name; name = name->next) {
		struct object_state state;
		error = object_look(fd, name->text, &state);
		if (!state.mode)
			continue;
		name->now = history_meet(history, name, state);
		if (!name->changed && !name->before)
			take_as_untouched(name);
	}
	return error;
}

static bool walk(struct history *history, bool thorough, struct failure *failure)
{
	struct object **folders = NULL;
	size_t count = 0;
	object_look(AT_FDCWD, "/", &history->root->now);
	*arena_push(history->arena, folders, count) = history->root;
	for (size_t i = 0; i < count; i++) {
		int error = look_into(history, folders[i], thorough);
		if (error)
			return fail(failure, CODE_POLICY_IO_FAILED, "cannot look into %s: %s",
				    path_now(history->arena, folders[i]->at), strerror(-error));
		for (const struct name *name = folders[i]->entries; name; name = name->next)
			if (name->now && S_ISDIR(name->now->now.mode))
				*arena_push(history->arena, folders, count) = name->now;
	}
	return true;
}

static void find_in_store(struct arena *arena, struct object *object)
{
	for (size_t i = 0; i < object->stems.count && !S_ISDIR(object->before.mode); i++) {
		const char *stem = object->stems.items[i];
		const char *link = arena_printf(arena, "%s.link", stem);
		if (!object->copy && !access(stem, F_OK))
			object->copy = stem;
		if (!object->now.mode && !object_look(AT_FDCWD, link, &object->now) &&
		    object->now.mode)
			object->link = link;
	}
}

static bool same_content(const char *first, const char *second)
{
	char a[1 << 15];
	char b[sizeof(a)];
	AUTO_CLOSE int one = open(first, O_RDONLY | O_CLOEXEC);
	AUTO_CLOSE int other = open(second, O_RDONLY | O_CLOEXEC);
	for (;;) {
		ssize_t size = read(one, a, sizeof(a));
		if (size < 0 || read(other, b, sizeof(b)) != size ||
		    memcmp(a, b, (size_t)size) != 0)
			return false;
		if (!size)
			return true;
	}
}

static bool same_attributes(struct arena *arena, const struct object *object, int fd)
{
	const struct object_state *before = &object->before;
	const struct object_state *now = &object->now;
	bool own_time = !S_ISDIR(now->mode) || !object->entries_changed;
	if (before->mode != now->mode || before->user != now->user || before->group != now->group ||
	    (own_time && before->modified != now->modified))
		return false;
	struct text xattrs = { .arena = arena };
	long flags = object->described ? object_attributes(fd, now->mode, &xattrs) : 0;
	return !object->described ||
	       (flags >= 0 && !(((uint32_t)flags ^ object->flags) & USER_FLAGS) &&
		xattrs.length == object->xattrs.size &&
		!memcmp(text_string(&xattrs), object->xattrs.data, xattrs.length));
}

/* A file that was opened for writing need not have been written. */
static void compare(struct object *object)
{
	if (!object->now.mode || !(object->what & (CHANGES_CONTENT | CHANGES_ATTRIBUTES)))
		return;
	REACH struct reach reach = { 0 };
	int fd = reach_object(&reach, object, 0);
	object->content_differs = object->copy && (object->what & CHANGES_CONTENT) &&
				  (object->before.size != object->now.size ||
				   !same_content(object->copy, object_path(fd).text));
	object->attributes_differ = !same_attributes(&reach.arena, object, fd);
}

bool name_differs(const struct name *name)
{
	return name->now != name->before &&
	       (name->changed || (name->before && name->before->matters));
}

bool name_needs_undo(const struct name *name)
{
	return name_differs(name) ||
	       (name->before && (name->before->content_differs || name->before->attributes_differ));
}

static const char *conflict_of(struct history *history, const struct name *name)
{
	const struct object *before = name->before;
	if (before && !before->at && !(before->what & CHANGES_EXISTENCE))
		return "moved or removed after the run";
	if (before && !before->now.mode && S_ISREG(before->before.mode) && !before->copy)
		return "no longer in the store";
	if (name->now && name->now->is_late)
		return name->now->is_new && !before ? "made or changed after the run"
						    : "changed after the run";
	if (before && before->link && before->content_differs &&
	    before->now.changed > before->until)
		return "changed under another name after the run";
	return history_is_shared(history, name) ? "changed by another run at the same time"
						: name->conflict;
}

static void pair_moves(const struct history *history)
{
	for (size_t i = 0; i < history->name_count; i++) {
		struct name *from = history->names[i];
		struct name *to = from->before && name_differs(from) ? from->before->at : NULL;
		if (to && to->before != from->before && !to->moved_from) {
			from->moved_to = to;
			to->moved_from = from;
		}
	}
}

bool survey(struct history *history, bool thorough, struct failure *failure)
{
	if (!walk(history, thorough, failure))
		return false;
	for (size_t i = 0; i < history->object_count; i++) {
		if (history->objects[i]->is_new)
			continue;
		find_in_store(history->arena, history->objects[i]);
		compare(history->objects[i]);
	}
	for (size_t i = 0; i < history->name_count; i++) {
		struct name *name = history->names[i];
		name->conflict = name_needs_undo(name) ? conflict_of(history, name) : NULL;
	}
	pair_moves(history);
	return true;
}
