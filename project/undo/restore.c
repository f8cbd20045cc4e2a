/*
 * What the runs made is removed first, which frees space. Whatever else stands in the way is moved
 * aside. Then each object goes back to its name, from the top down, so that no folder can be asked to
 * move beneath itself. What is left over is removed last.
 */
#include "project/undo/restore.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "base/linux/fd.h"
#include "policy/spelling.h"
#include "broker/supervisor/git/index.h"
#include "project/undo/saved.h"
#include "project/undo/survey.h"

struct restorer {
	struct history *history;
	struct journal *journal;
	struct strings *overtaken;
	struct failure *failure;
};

typedef int name_step(const struct restorer *restorer, struct name *name);

/* Gives the descriptor of the name's folder, once the journal knows. */
static int open_for_change(struct handles *handles, const struct name *name, unsigned what)
{
	int folder = handles_open(handles, name->folder, what ? S_IWUSR | S_IXUSR : S_IXUSR);
	struct journal_change change = { .what = what, .object = -1 };
	int error = folder < 0 ? folder : handles_announce_name(handles, name, folder, &change);
	return error ? error : folder;
}

static int move(struct journal *journal, struct name *from, struct name *to)
{
	HANDLES struct handles handles = { .journal = journal };
	struct object *object = from->now;
	int own = handles_open_name(&handles, from, S_ISDIR(object->now.mode) ? S_IWUSR : 0);
	int source = own < 0 ? own : open_for_change(&handles, from, CHANGES_NAME);
	int target = source < 0 ? source : open_for_change(&handles, to, CHANGES_NAME);
	int error = target < 0 ? target
			       : rename_to_vacant(source, from->text, target, to->text,
						  S_ISDIR(object->now.mode));
	if (error)
		return error;
	from->now = NULL;
	to->now = object;
	if (object->at == from)
		object->at = to;
	return 0;
}

static int move_aside(const struct restorer *restorer, struct name *name)
{
	struct history *history = restorer->history;
	if (!name->before || !name->now)
		return 0;
	struct name *aside = history_name(history, name->folder,
					  arena_printf(history->arena, ".landstrip-%s-%zu",
						       restorer->journal->id, history->name_count));
	aside->changed = aside->selected = true;
	return move(restorer->journal, name, aside);
}

static int make_anew(int folder, const char *text, struct object *object)
{
	const struct object_state *state = &object->before;
	object->content_differs = S_ISREG(state->mode);
	object->attributes_differ = true;
	if (S_ISDIR(state->mode))
		return mkdirat(folder, text, S_IRWXU);
	if (S_ISLNK(state->mode))
		return symlinkat(object->target ? object->target : "", folder, text);
	dev_t device = makedev((uint32_t)state->special, state->special >> 32);
	return mknodat(folder, text, (state->mode & S_IFMT) | S_IRUSR | S_IWUSR, device);
}

/* If a file's other names will see it change, the journal must know it for an old object. */
static int take_from_store(struct handles *handles, int folder, const char *text,
			   const struct object *object)
{
	AUTO_CLOSE int fd = -1;
	int error = 0;
	if (object->now.links > 1 && (object->content_differs || object->attributes_differ)) {
		char *path = realpath(path_folder(&handles->arena, object->link),
				      arena_alloc(&handles->arena, PATH_MAX, 1));
		if (!path || (fd = open(path, O_PATH | O_CLOEXEC)) < 0)
			return -errno;
		struct journal_change change = { .what = CHANGES_NAME,
						 .path = arena_printf(&handles->arena, "%s%s", path,
								      strrchr(object->link, '/')),
						 .folder = fd,
						 .object = -1 };
		error = journal_before(handles->journal, &change);
	}
	return error ? error : rename_to_vacant(AT_FDCWD, object->link, folder, text, false);
}

static int give_name(struct handles *handles, int folder, const char *text, struct object *object)
{
	if (object->link)
		return take_from_store(handles, folder, text, object);
	if (!object->at)
		return (int)result_of(make_anew(folder, text, object));
	int source = open_for_change(handles, object->at, 0);
	return source < 0 ? source
			  : (int)result_of(linkat(source, object->at->text, folder, text, 0));
}

static int put_back(const struct restorer *restorer, struct name *name)
{
	struct object *object = name->before;
	if (!object)
		return 0;
	if (object->at &&
	    (S_ISDIR(object->now.mode) || (object->at->selected && name_differs(object->at))))
		return move(restorer->journal, object->at, name);
	HANDLES struct handles handles = { .journal = restorer->journal };
	int folder = open_for_change(&handles, name, CHANGES_NAME);
	int error = folder < 0 ? folder : give_name(&handles, folder, name->text, object);
	if (error)
		return error;
	name->now = object;
	object->at = name;
	object->link = NULL;
	return object_look(folder, name->text, &object->now);
}

static int remove_name(struct journal *journal, struct name *name)
{
	HANDLES struct handles handles = { .journal = journal };
	struct object *object = name->now;
	bool is_folder = S_ISDIR(object->now.mode);
	/* Where the journal must copy it, that needs to be readable. */
	int own = handles_open_name(&handles, name,
				    is_folder || S_ISREG(object->now.mode) ? S_IRUSR : 0);
	int folder = own < 0 ? own : handles_open(&handles, name->folder, S_IWUSR | S_IXUSR);
	/* An old file only loses an extra name. */
	struct journal_change change = { CHANGES_NAME | (object->is_new ? CHANGES_EXISTENCE : 0),
					 .object = -1, .survivor = -1 };
	int error = folder < 0          ? folder
		    : object->discarded ? 0
					: handles_announce_name(&handles, name, folder, &change);
	if (error)
		return error;
	/* Saving may have taken a while, so the name is looked at once more. */
	AUTO_CLOSE int again = open_exact(folder, name->text, O_PATH | O_NOFOLLOW, 0);
	error = again < 0 ? again : handles_check(&handles, object, again);
	if (!error)
		error = (int)result_of(unlinkat(folder, name->text, is_folder ? AT_REMOVEDIR : 0));
	journal_after(journal, &change, !error);
	if (!error) {
		handles_forget(object);
		name->now = NULL;
	}
	return error;
}

/* A new folder that holds something old is still needed. */
static int clear_new(const struct restorer *restorer, struct name *name)
{
	if (!name->now || !name->now->is_new)
		return 0;
	for (const struct name *entry = name->now->entries; entry; entry = entry->next)
		if (entry->now)
			return 0;
	name->now->at = name;
	return remove_name(restorer->journal, name);
}

/* An old object that could not go back keeps the name that it has, and so do the folders above. */
static int clear_rest(const struct restorer *restorer, struct name *name)
{
	if (name->before || !name->now)
		return 0;
	if (name->now->is_new)
		return clear_new(restorer, name);
	if (name->now->at == name)
		return 0;
	/* Should this undo be undone, the name is made again from the one that it leaves. */
	HANDLES struct handles handles = { .journal = restorer->journal };
	int folder = open_for_change(&handles, name->now->at, 0);
	return folder < 0 ? folder : remove_name(restorer->journal, name);
}

/* The entry makes it a conflict for the next undo too, though it changed while this one ran. */
static void give_way(const struct restorer *restorer, struct name *name)
{
	const char *path = path_now(restorer->history->arena, name);
	journal_add(restorer->journal, (struct journal_entry){ .kind = JOURNAL_OUTSIDE }, path,
		    strlen(path) + 1);
	strings_add(restorer->history->arena, restorer->overtaken, path);
	for (name->stays = true; name->folder->is_new && name->folder->at; name->stays = true)
		name = name->folder->at;
}

static bool take_step(const struct restorer *restorer, struct name *name, name_step *step)
{
	int error = name->stays ? 0 : step(restorer, name);
	if (error == -ESTALE || error == -ENOENT || error == -EEXIST || error == -ENOTEMPTY)
		give_way(restorer, name);
	else if (error)
		return fail(restorer->failure, CODE_POLICY_IO_FAILED,
			    "cannot restore %s: %s; nothing is lost, and the same command resumes "
			    "the undo",
			    path_now(restorer->history->arena, name), strerror(-error));
	return true;
}

enum order { OLD_TOP_DOWN = 1, PRESENT_BOTTOM_UP = -1 };

static struct name *name_above(const struct name *name, enum order order)
{
	return order == OLD_TOP_DOWN ? name->folder->home : name->folder->at;
}

/* Ranks the name and those above it by their depth. */
static void rank(struct name *name, enum order order)
{
	long depth = 0;
	const struct name *known = name;
	for (; known && !known->rank; known = name_above(known, order))
		depth += order;
	depth += known ? known->rank : 0;
	for (; name != known; name = name_above(name, order), depth -= order)
		name->rank = depth;
}

static int by_rank(const void *a, const void *b)
{
	return (int)((*(struct name *const *)a)->rank - (*(struct name *const *)b)->rank);
}

static bool each_name(const struct restorer *restorer, enum order order, name_step *step)
{
	const struct history *history = restorer->history;
	struct name **names = arena_array(history->arena, struct name *, history->name_count + 1);
	size_t count = 0;
	for (size_t i = 0; i < history->name_count; i++)
		history->names[i]->rank = 0;
	for (size_t i = 0; i < history->name_count; i++)
		if (history->names[i]->selected && name_differs(history->names[i]))
			rank(names[count++] = history->names[i], order);
	sort_items((void *)names, count, sizeof(struct name *), by_rank);
	for (size_t i = 0; i < count; i++)
		if (!take_step(restorer, names[i], step))
			return false;
	return true;
}

static int put_content(const struct restorer *restorer, struct name *name)
{
	struct object *object = name->before;
	object->at = name;
	int error = object->content_differs ? restore_content(restorer->journal, object) : 0;
	if (!error && object->content_differs) {
		object->late = NULL;
		object->content_differs = false;
		object->attributes_differ = true;
	}
	return error;
}

static int shrink_content(const struct restorer *restorer, struct name *name)
{
	const struct object *object = name->before;
	return object->now.size > object->before.size ? put_content(restorer, name) : 0;
}

/* A folder that has got other entries since the run keeps its newer time. */
static int restore_object(const struct restorer *restorer, struct name *name)
{
	struct object *object = name->before;
	bool time = object->entries_changed &&
		    (object->now.modified <= object->until || (object->what & CHANGES_ATTRIBUTES));
	int error = put_content(restorer, name);
	if (!error && object->attributes_differ)
		error = restore_attributes(restorer->journal, object);
	else if (!error && time)
		error = restore_folder_time(restorer->journal, object);
	if (!error)
		object->attributes_differ = object->entries_changed = false;
	return error;
}

static int drop_links(const struct restorer *restorer, struct name *name)
{
	saved_drop_links(restorer->history->arena, name->before);
	return 0;
}

/* This entry lets the undo be undone after git has refreshed the index. */
static int note_staged(const struct restorer *restorer, struct name *name)
{
	HANDLES struct handles handles = { 0 };
	struct journal_entry entry = { JOURNAL_STAGED, .object = name->staged };
	int folder = name->staged ? handles_open(&handles, name->folder, 0) : -1;
	if (folder < 0 || !(entry.value = checksum_staged_at(folder, name->text)))
		return 0;
	const char *path = path_before(restorer->history->arena, name);
	return journal_add(restorer->journal, entry, path, strlen(path) + 1);
}

/* With this entry, an undo of an earlier run finds nothing changed since that run ended. */
static int note_restored(const struct restorer *restorer, struct name *name)
{
	struct object *object = name->before;
	struct journal_entry entry = { .kind = JOURNAL_RESTORED };
	if (object->late)
		return 0;
	object->at = name;
	HANDLES struct handles handles = { .journal = restorer->journal };
	int fd = handles_open(&handles, object, 0);
	/* The name was a link in the store, or somebody has gone to work on the file already. */
	if (fd == -ENOENT || fd == -ESTALE)
		return 0;
	int error = fd < 0 ? fd : object_look(fd, "", &entry.state);
	return error ? error
		     : journal_add(restorer->journal, entry, &object->before,
				   sizeof(object->before));
}

static bool each_object(const struct restorer *restorer, name_step *step)
{
	const struct history *history = restorer->history;
	for (size_t i = 0; i < history->name_count; i++) {
		struct name *name = history->names[i];
		if (name->selected && name->before && name->before == name->now &&
		    !take_step(restorer, name, step))
			return false;
	}
	return true;
}

bool restore(struct history *history, struct journal *journal, struct strings *overtaken,
	     struct failure *failure)
{
	const struct restorer restorer = { history, journal, overtaken, failure };
	return each_name(&restorer, PRESENT_BOTTOM_UP, clear_new) &&
	       each_object(&restorer, shrink_content) &&
	       each_name(&restorer, OLD_TOP_DOWN, move_aside) &&
	       each_name(&restorer, OLD_TOP_DOWN, put_back) &&
	       each_name(&restorer, PRESENT_BOTTOM_UP, clear_rest) &&
	       each_object(&restorer, restore_object) && each_object(&restorer, drop_links) &&
	       each_object(&restorer, note_staged) && each_object(&restorer, note_restored);
}
