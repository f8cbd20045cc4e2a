#include "project/undo/survey.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/linux/fd.h"
#include "base/linux/listing.h"
#include "project/journal/outcomes.h"
#include "project/undo/saved.h"
#include "project/undo/handles.h"
#include "project/undo/repositories.h"

static int add_entries(struct history *history, struct object *folder, int fd)
{
	struct folder_listing listing;
	int error = listing_read(history->arena, fd_link(fd).text, &listing);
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

/* Git removes and makes its folders of objects as it needs them, and any one will do. */
static bool stands_in(const struct name *name, const struct object_state *state)
{
	const struct object *old = name->before;
	return repository_keeps_objects(name) && old && S_ISDIR(old->before.mode) &&
	       S_ISDIR(state->mode) && (old->what & CHANGES_EXISTENCE) && !old->at;
}

int survey_name(struct history *history, struct name *name, int folder)
{
	struct object_state state;
	int error = object_look(folder, name->text, &state);
	if (!state.mode)
		return error;
	if (stands_in(name, &state)) {
		name->now = name->before;
		name->now->now = state;
		name->now->at = name;
		return 0;
	}
	name->now = history_meet(history, name, state);
	if (history->minds_writers && file_has_writer(folder, name->text))
		name->now->late = "a program still has it open for writing";
	if (!name->changed && !name->before)
		take_as_untouched(name);
	return 0;
}

static int look_into(struct history *history, struct object *folder, bool thorough)
{
	const struct name *at = folder->at;
	folder->has_moved = at && (at->before != folder || at->folder->has_moved);
	bool whole = folder->is_new ? at && at->changed : thorough && folder->has_moved;
	if (!whole && !folder->entries)
		return 0;
	HANDLES struct handles handles = { 0 };
	int fd = handles_open(&handles, folder, whole ? S_IRUSR | S_IXUSR : S_IXUSR);
	if (fd >= 0)
		repositories_enter(history, folder, fd);
	int error = fd < 0 ? fd : whole ? add_entries(history, folder, fd) : 0;
	for (struct name *name = folder->entries; !error && name; name = name->next)
		error = survey_name(history, name, fd);
	return error;
}

/* The walk is depth first, so that the folder above is still open. */
static bool walk(struct history *history, bool thorough, struct failure *failure)
{
	struct object **folders = NULL;
	size_t capacity = 0;
	object_look(AT_FDCWD, "/", &history->root->now);
	*arena_push(history->arena, folders, capacity) = history->root;
	for (size_t count = 1; count;) {
		struct object *folder = folders[--count];
		int error = look_into(history, folder, thorough);
		if (error)
			return fail(failure, CODE_POLICY_IO_FAILED, "cannot look into %s: %s",
				    path_now(history->arena, folder->at), strerror(-error));
		for (const struct name *name = folder->entries; name; name = name->next) {
			if (!name->now || !S_ISDIR(name->now->now.mode))
				continue;
			if (count == capacity)
				(void)arena_push(history->arena, folders, capacity);
			folders[count++] = name->now;
		}
	}
	return true;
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
	HANDLES struct handles handles = { 0 };
	int fd = handles_open(&handles, object, 0);
	object->content_differs =
		object->copy && (object->what & CHANGES_CONTENT) && !saved_match(object, fd);
	object->attributes_differ = !same_attributes(&handles.arena, object, fd);
}

bool name_differs(const struct name *name)
{
	return !name->stays && name->now != name->before &&
	       (name->changed || (name->before && name->before->matters));
}

bool name_needs_undo(const struct name *name)
{
	const struct object *old = name->stays ? NULL : name->before;
	return name_differs(name) || (old && (old->content_differs || old->attributes_differ));
}

/* What an undo would do to the old object, where this name does not lead to it now. */
static const char *conflict_elsewhere(struct history *history, const struct object *old)
{
	bool late = old->link ? old->now.changed > old->until : old->late != NULL;
	if (old->content_differs && late)
		return "changed under another name after the run";
	if (old->content_differs && old->link && old->now.links > 1 &&
	    history_is_outside(history, old->now))
		return "changed under another name during the run";
	bool touched = old->copy || (old->what & CHANGES_ATTRIBUTES) || !S_ISREG(old->now.mode);
	return old->link && !touched && !object_same_content(&old->now, &old->before)
		       ? "written to after the run removed it"
		       : NULL;
}

static const char *conflict_of(struct history *history, struct name *name)
{
	const struct object *old = name->before;
	struct outside *outside = &history->outside;
	const char *reason = NULL;
	if (outside->edit_count &&
	    ((reason = outside_edit_at(outside, path_now(history->arena, name))) ||
	     (old && (reason = outside_edit_at(outside, path_before(history->arena, name))))))
		return reason;
	if (old && !old->at && !(old->what & CHANGES_EXISTENCE))
		return "moved or removed after the run";
	if (old && object_is_lost(old))
		return old->unkept ? NOT_KEPT : "no longer in the store";
	if (name->now && name->now->late)
		return name->now->late;
	if (old && old != name->now && (reason = conflict_elsewhere(history, old)))
		return reason;
	return name->conflict;
}

bool object_is_lost(const struct object *object)
{
	uint32_t mode = object->before.mode;
	if (object->unkept && (object->what & CHANGES_CONTENT) &&
	    !object_same_content(&object->now, &object->before))
		return true;
	return !object->now.mode &&
	       ((S_ISREG(mode) && !object->copy) || (S_ISLNK(mode) && !object->target));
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

bool survey(struct history *history, enum survey_purpose purpose, struct failure *failure)
{
	if (!walk(history, purpose == SURVEY_FOR_PATCH, failure))
		return false;
	for (size_t i = 0; i < history->object_count; i++)
		if (!history->objects[i]->is_new)
			saved_find(history->arena, history->objects[i]);
	other_names_find(history, purpose == SURVEY_FOR_UNDO);
	for (size_t i = 0; i < history->object_count; i++)
		if (!history->objects[i]->is_new)
			compare(history->objects[i]);
	for (size_t i = 0; i < history->name_count; i++) {
		struct name *name = history->names[i];
		if (name_needs_undo(name))
			name->conflict = conflict_of(history, name);
		else if (!name->held_work)
			name->conflict = NULL;
	}
	pair_moves(history);
	return true;
}
