/* Which names an undo is about, and how to tell a person what became of them. */
#include <string.h>
#include <sys/stat.h>

#include "base/path.h"
#include "project/undo/refs.h"
#include "project/undo/survey.h"

const char *const change_kind_names[] = { [CHANGE_CREATED] = "created",
					  [CHANGE_CHANGED] = "changed",
					  [CHANGE_MOVED] = "moved",
					  [CHANGE_REMOVED] = "removed" };

bool name_is_among(struct arena *arena, struct name *name, struct strings paths)
{
	for (size_t i = 0; i < paths.count; i++)
		if (path_within(path_now(arena, name), paths.items[i]) ||
		    (name->before && path_within(path_before(arena, name), paths.items[i])))
			return true;
	return !paths.count;
}

static bool select_name(struct name *name)
{
	bool news = name && !name->selected;
	if (news)
		name->selected = true;
	return news;
}

/* Selects both ends of a move, a missing folder above, and all that lies in a new folder. */
static bool select_needed(struct name *name)
{
	const struct object *folder = name->folder;
	if (!name->selected)
		return folder->is_new && folder->at && folder->at->selected && select_name(name);
	bool news = select_name(name->moved_to);
	news |= select_name(name->moved_from);
	while (name->before && !name->folder->now.mode && select_name(name->folder->home)) {
		name = name->folder->home;
		news = true;
	}
	return news;
}

void survey_select(struct history *history, struct strings paths)
{
	for (size_t i = 0; i < history->name_count; i++)
		history->names[i]->selected =
			name_is_among(history->arena, history->names[i], paths);
	for (bool news = true; news;) {
		news = false;
		for (size_t i = 0; i < history->name_count; i++)
			news |= select_needed(history->names[i]);
	}
}

/* `sed -i` and most editors change a file by putting a new one at its name. */
static bool was_replaced(const struct name *name)
{
	return name->before && name->now && !name->moved_to && !name->moved_from &&
	       !((name->before->before.mode ^ name->now->now.mode) & S_IFMT);
}

static void add_changes(struct arena *arena, struct changes *out, struct name *name)
{
	const struct object *now = name->now;
	bool differs = name_differs(name);
	bool replaced = differs && was_replaced(name);
	if (differs && name->before && !name->moved_to && !replaced)
		*arena_push(arena, out->items, out->count) =
			(struct change){ CHANGE_REMOVED, path_before(arena, name), NULL,
					 name->before->before.mode, NULL };
	if (!now)
		return;
	const char *from = name->moved_from ? path_before(arena, name->moved_from) : NULL;
	struct change change = { from ? CHANGE_MOVED : CHANGE_CREATED, path_now(arena, name), from,
				 now->now.mode, NULL };
	if (differs && !replaced)
		*arena_push(arena, out->items, out->count) = change;
	if (replaced || ((from || !differs) && (now->content_differs || now->attributes_differ)))
		*arena_push(arena, out->items, out->count) =
			(struct change){ CHANGE_CHANGED, change.path, NULL, change.mode, NULL };
}

static int by_path(const void *a, const void *b)
{
	const struct change *one = a;
	const struct change *other = b;
	int order =
		!one->git != !other->git ? !other->git - !one->git : strcmp(one->path, other->path);
	return order ? order : (int)other->kind - (int)one->kind;
}

static bool is_summed_up(const struct repository *repository, struct strings paths)
{
	for (size_t i = 0; repository && i < paths.count; i++)
		if (path_within(paths.items[i], repository->path))
			return false;
	return repository && repository->gets_one_line;
}

/* A file that a run has moved into git's folder, or out of it, is still the user's. */
static bool crosses(const struct name *name)
{
	const struct name *other = name->moved_from ? name->moved_from : name->moved_to;
	return other && other->folder->repository != name->folder->repository;
}

struct changes survey_changes(struct history *history, struct strings paths)
{
	struct arena *arena = history->arena;
	struct changes changes = { 0 };
	for (size_t i = 0; i < history->name_count; i++) {
		struct name *name = history->names[i];
		if (name->selected && name_needs_undo(name) &&
		    (!is_summed_up(name->folder->repository, paths) || crosses(name)))
			add_changes(arena, &changes, name);
	}
	for (size_t i = 0; i < history->repository_count; i++) {
		const struct repository *it = history->repositories[i];
		const char *summary = is_summed_up(it, paths) ? refs_summary(arena, it) : NULL;
		if (summary)
			*arena_push(arena, changes.items, changes.count) =
				(struct change){ CHANGE_CHANGED, it->path, NULL, S_IFDIR, summary };
	}
	sort_items(changes.items, changes.count, sizeof(*changes.items), by_path);
	return changes;
}
