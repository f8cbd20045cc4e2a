/* The last word on the selected names: which must be left as they are, and what the user is told. */
#include "base/path.h"
#include "project/undo/saved.h"
#include "project/undo/repositories.h"
#include "project/undo/survey.h"

static void add(struct arena *arena, struct conflicts *conflicts, const char *path,
		const char *reason)
{
	strings_add(arena, &conflicts->list, path);
	strings_add(arena, &conflicts->list, reason);
}

/* Even a forced undo takes nothing away where it has nothing sound to put back. */
static void check_saved(struct arena *arena, struct conflicts *conflicts, struct name *name)
{
	const struct run *damaged = saved_check(name->before);
	name->stays = damaged || object_is_lost(name->before);
	if (!damaged)
		return;
	name->conflict = arena_printf(arena, "its copy in run %s is damaged", damaged->id);
	conflicts->damaged = damaged;
	conflicts->damaged_path = path_before(arena, name);
}

/*
 * The same goes for what has replaced an object that the runs moved. Unless they replaced it
 * themselves, no journal says where it went, so it may be anything that somebody has made since.
 */
static void keep_successors(const struct history *history)
{
	struct name *moved = NULL;
	for (size_t i = 0; i < history->object_count; i++) {
		const struct object *old = history->objects[i];
		if (!old->home || !old->last || old->now.mode || old->copy || old->target ||
		    old->home->folder->repository)
			continue;
		if (!(old->what & CHANGES_EXISTENCE))
			moved = old->home;
		else if (old->last->now && object_is_lost(old))
			old->last->stays = true;
	}
	for (size_t i = 0; moved && i < history->name_count; i++) {
		struct name *name = history->names[i];
		const struct repository *repository = name->folder->repository;
		if (!name_differs(name) || !name->now || !name->now->is_new || !name->now->late ||
		    (repository && !repository->folder->at->stays))
			continue;
		name->stays = true;
		name->conflict =
			arena_printf(history->arena, "%s, and may be all that is left of %s",
				     name->now->late, path_before(history->arena, moved));
	}
}

/* A run has made a file, somebody else has changed it, and the run has removed it again. */
static bool is_untold(const struct history *history, const struct outside_edit *edit,
		      struct strings paths)
{
	bool asked = !paths.count;
	for (size_t i = 0; i < paths.count; i++)
		asked |= path_within(edit->path, paths.items[i]);
	return asked && !edit->named && !edit->run->undone && !edit->run->undoes.count &&
	       !repositories_hold(history, edit->path);
}

/* What the runs took from a shared temp folder comes back if its name is free, and is no conflict. */
static void judge_temp(const struct history *history)
{
	for (size_t i = history->name_count; i--;) {
		const struct name *name = history->names[i];
		if (name->in_temp && !name->folder->now.mode && name->folder->home)
			name->folder->home->in_temp = true;
	}
	for (size_t i = 0; i < history->name_count; i++) {
		struct name *name = history->names[i];
		const struct name *above = name->folder->at ? name->folder->at : name->folder->home;
		bool above_stays = above && above->in_temp && above->stays &&
				   (name->folder->is_new || !name->folder->at);
		name->in_temp |= above_stays;
		if (name->in_temp) {
			name->stays = name->now || above_stays;
			name->conflict = NULL;
		}
	}
}

struct conflicts conflicts_settle(struct history *history, struct strings paths)
{
	struct conflicts conflicts = { 0 };
	repositories_judge(history);
	judge_temp(history);
	keep_successors(history);
	for (size_t i = 0; i < history->name_count; i++) {
		struct name *name = history->names[i];
		if (name->selected && name->before && name_needs_undo(name))
			check_saved(history->arena, &conflicts, name);
		if (name->selected && name->conflict)
			add(history->arena, &conflicts, path_now(history->arena, name),
			    name->conflict);
	}
	for (size_t i = 0; i < history->outside.edit_count; i++) {
		const struct outside_edit *edit = history->outside.edits[i];
		if (is_untold(history, edit, paths))
			add(history->arena, &conflicts, edit->path, edit->reason);
	}
	return conflicts;
}
