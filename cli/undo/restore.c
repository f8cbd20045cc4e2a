/*
 * Whatever stands in the way is moved aside. Then each object goes back to its name, from the top
 * down, so that no folder can be asked to move beneath itself. What is left over is removed last.
 */
#include "cli/undo/restore.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>

#include "base/linux/fd.h"
#include "base/linux/kernel.h"
#include "cli/undo/survey.h"

struct restorer {
	struct history *history;
	struct journal *journal;
	struct failure *failure;
};

struct ranked {
	struct name *name;
	long rank;
};

typedef int name_step(const struct restorer *restorer, struct name *name);

/* Gives the descriptor of the name's folder, once the journal knows. */
static int open_for_change(struct reach *reach, const struct name *name, unsigned what)
{
	int folder = reach_object(reach, name->folder, what ? S_IWUSR | S_IXUSR : S_IXUSR);
	struct journal_change change = {
		.what = what, .path = path_now(&reach->arena, name), .folder = folder, .object = -1
	};
	int error = folder < 0 ? folder : journal_before(reach->journal, &change);
	return error ? error : folder;
}

static void settle_at(struct object *object, struct name *name)
{
	name->now = object;
	object->at = name;
	object->link = NULL;
}

static int rename_to_vacant(int from, const char *old, int to, const char *new)
{
	int error = (int)result_of(syscall(SYS_renameat2, from, old, to, new, RENAME_KEEP));
	/* NFS knows no flags. */
	return error == -EINVAL ? (int)result_of(renameat(from, old, to, new)) : error;
}

static int move(struct journal *journal, struct name *from, struct name *to)
{
	REACH struct reach reach = { .journal = journal };
	struct object *object = from->now;
	int own = S_ISDIR(object->now.mode) ? reach_object(&reach, object, S_IWUSR) : 0;
	int source = own < 0 ? own : open_for_change(&reach, from, CHANGES_NAME);
	int target = source < 0 ? source : open_for_change(&reach, to, CHANGES_NAME);
	int error = target < 0 ? target : rename_to_vacant(source, from->text, target, to->text);
	if (!error) {
		from->now = NULL;
		settle_at(object, to);
	}
	return error;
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

/* If its other names are about to see it change, the journal must know it for an old object. */
static int take_from_store(struct reach *reach, int folder, const char *text,
			   const struct object *object)
{
	AUTO_CLOSE int fd = -1;
	int error = 0;
	if (object->now.links > 1 && (object->content_differs || object->attributes_differ)) {
		char *path = realpath(arena_printf(&reach->arena, "%.*s",
						   (int)(strrchr(object->link, '/') - object->link),
						   object->link),
				      arena_alloc(&reach->arena, PATH_MAX, 1));
		if (!path || (fd = open(path, O_PATH | O_CLOEXEC)) < 0)
			return -errno;
		struct journal_change change = { .what = CHANGES_NAME,
						 .path = arena_printf(&reach->arena, "%s%s", path,
								      strrchr(object->link, '/')),
						 .folder = fd,
						 .object = -1 };
		error = journal_before(reach->journal, &change);
	}
	return error ? error : rename_to_vacant(AT_FDCWD, object->link, folder, text);
}

static int give_name(struct reach *reach, int folder, const char *text, struct object *object)
{
	if (object->link)
		return take_from_store(reach, folder, text, object);
	if (!object->at)
		return (int)result_of(make_anew(folder, text, object));
	int source = open_for_change(reach, object->at, 0);
	return source < 0 ? source
			  : (int)result_of(linkat(source, object->at->text, folder, text, 0));
}

/* Only a forced undo meets such a file: somebody removed it, and the runs had no cause to save it. */
static bool is_beyond_recall(const struct object *object)
{
	uint32_t mode = object->before.mode;
	return !object->now.mode &&
	       ((S_ISREG(mode) && !object->copy) || (S_ISLNK(mode) && !object->target));
}

static int put_back(const struct restorer *restorer, struct name *name)
{
	struct object *object = name->before;
	if (!object || is_beyond_recall(object))
		return 0;
	if (object->at &&
	    (S_ISDIR(object->now.mode) || (object->at->selected && object->at->before != object)))
		return move(restorer->journal, object->at, name);
	REACH struct reach reach = { .journal = restorer->journal };
	int folder = open_for_change(&reach, name, CHANGES_NAME);
	int error = folder < 0 ? folder : give_name(&reach, folder, name->text, object);
	if (error)
		return error;
	settle_at(object, name);
	return object_look(folder, name->text, &object->now);
}

static int clear_away(const struct restorer *restorer, struct name *name)
{
	if (name->before || !name->now)
		return 0;
	REACH struct reach reach = { .journal = restorer->journal };
	struct object *object = name->now;
	bool is_folder = S_ISDIR(object->now.mode);
	/* Where the journal must copy it, that needs to be readable. */
	struct object here = { .now = object->now, .at = name };
	int own = reach_object(&reach, &here, is_folder || S_ISREG(object->now.mode) ? S_IRUSR : 0);
	/* An old file only loses an extra name. */
	unsigned what = CHANGES_NAME | (object->is_new || is_folder ? CHANGES_EXISTENCE : 0);
	int folder = own < 0 ? own : open_for_change(&reach, name, what);
	if (folder < 0 || unlinkat(folder, name->text, is_folder ? AT_REMOVEDIR : 0) < 0)
		return folder < 0 ? folder : -errno;
	name->now = NULL;
	return 0;
}

static bool check(const struct restorer *restorer, const struct name *name, int error)
{
	return !error ||
	       fail(restorer->failure, CODE_POLICY_IO_FAILED,
		    "cannot restore %s: %s; nothing is lost, and the same command resumes the undo",
		    path_now(restorer->history->arena, name), strerror(-error));
}

static long depth_before(const struct name *name)
{
	long depth = 0;
	for (; name; name = name->folder->home)
		depth++;
	return depth;
}

static long height_now(const struct name *name)
{
	long height = 0;
	for (; name; name = name->folder->at)
		height--;
	return height;
}

static int by_rank(const void *a, const void *b)
{
	return (int)(((const struct ranked *)a)->rank - ((const struct ranked *)b)->rank);
}

static bool each_name(const struct restorer *restorer, long (*rank)(const struct name *),
		      name_step *step)
{
	const struct history *history = restorer->history;
	struct ranked *order = arena_array(history->arena, struct ranked, history->name_count + 1);
	size_t count = 0;
	for (size_t i = 0; i < history->name_count; i++)
		if (history->names[i]->selected && name_differs(history->names[i]))
			order[count++] =
				(struct ranked){ history->names[i], rank(history->names[i]) };
	sort_items(order, count, sizeof(*order), by_rank);
	for (size_t i = 0; i < count; i++)
		if (!check(restorer, order[i].name, step(restorer, order[i].name)))
			return false;
	return true;
}

/* A folder that has got other entries since the run keeps its newer time. */
static int restore_object(const struct restorer *restorer, struct name *name)
{
	struct object *object = name->before;
	bool attributes = object->content_differs || object->attributes_differ;
	bool time = object->entries_changed &&
		    (object->now.modified <= object->until || (object->what & CHANGES_ATTRIBUTES));
	object->at = name;
	int error = object->content_differs ? restore_content(restorer->journal, object) : 0;
	if (!error && (attributes || time))
		error = (attributes ? restore_attributes : restore_folder_time)(restorer->journal,
										object);
	object->is_late &= !object->content_differs;
	object->content_differs = object->attributes_differ = object->entries_changed = false;
	return error;
}

/* A link that stayed in the store would count among the names of a file that is in use again. */
static int drop_links(const struct restorer *restorer, struct name *name)
{
	const struct object *object = name->before;
	for (size_t i = 0; (object->what & CHANGES_EXISTENCE) && i < object->stems.count; i++)
		unlink(arena_printf(restorer->history->arena, "%s.link", object->stems.items[i]));
	return 0;
}

/* So that an earlier run can be undone next, and finds nothing changed since it ended. */
static int note_restored(const struct restorer *restorer, struct name *name)
{
	struct object *object = name->before;
	struct journal_entry entry = { .kind = JOURNAL_RESTORED };
	if (object->is_late)
		return 0;
	object->at = name;
	REACH struct reach reach = { .journal = restorer->journal };
	int fd = reach_object(&reach, object, 0);
	if (fd == -ENOENT) /* the name was a link in the store */
		return 0;
	int error = fd < 0 ? fd : object_look(fd, "", &entry.state);
	return error ? error
		     : journal_add(restorer->journal, entry, &object->before,
				   sizeof(object->before));
}

/* Should this undo be undone, a name that it removes is made again from one that it leaves. */
static int note_hard_link(const struct restorer *restorer, struct name *name)
{
	REACH struct reach reach = { .journal = restorer->journal };
	const struct object_state *state = &name->now->now;
	int folder =
		!S_ISDIR(state->mode) && state->links > 1 ? open_for_change(&reach, name, 0) : 0;
	return folder < 0 ? folder : 0;
}

static bool each_object(const struct restorer *restorer, name_step *step)
{
	const struct history *history = restorer->history;
	for (size_t i = 0; i < history->name_count; i++) {
		struct name *name = history->names[i];
		if (name->selected && name->before && name->before == name->now &&
		    !check(restorer, name, step(restorer, name)))
			return false;
	}
	return true;
}

bool restore(struct history *history, struct journal *journal, struct failure *failure)
{
	const struct restorer restorer = { history, journal, failure };
	return each_object(&restorer, note_hard_link) &&
	       each_name(&restorer, depth_before, move_aside) &&
	       each_name(&restorer, depth_before, put_back) &&
	       each_name(&restorer, height_now, clear_away) &&
	       each_object(&restorer, restore_object) && each_object(&restorer, drop_links) &&
	       each_object(&restorer, note_restored);
}
