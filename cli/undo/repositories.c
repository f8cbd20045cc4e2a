#include "cli/undo/repositories.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/linux/listing.h"
#include "base/path.h"
#include "broker/journal/checksum.h"
#include "cli/undo/reach.h"
#include "cli/undo/refs.h"
#include "cli/undo/survey.h"

static bool is_one_of(const char *text, const char *const *list)
{
	while (*list && strcmp(*list, text) != 0)
		list++;
	return *list != NULL;
}

static bool starts_with(const char *text, const char *start)
{
	return !strncmp(text, start, strlen(start));
}

bool repository_is_remark(const char *text)
{
	static const char *const remarks[] = { "FETCH_HEAD", "ORIG_HEAD", "COMMIT_EDITMSG",
					       "AUTO_MERGE", "gc.log",    "gc.pid",
					       NULL };
	return is_one_of(text, remarks);
}

/* Git knows its folder by these three. What counts is whether they were there before the runs. */
static bool was_repository(const struct object *folder, int fd)
{
	static const char *const marks[] = { "HEAD", "objects", "refs" };
	for (size_t i = 0; i < COUNT_OF(marks); i++) {
		const struct name *name = folder->entries;
		while (name && strcmp(name->text, marks[i]) != 0)
			name = name->next;
		if (name ? !name->before : faccessat(fd, marks[i], F_OK, 0) < 0)
			return false;
	}
	return true;
}

void repositories_enter(struct history *history, struct object *folder, int fd)
{
	static const char *const stores[] = { "objects", "lfs", NULL };
	if (!folder->at)
		return;
	const struct object *above = folder->at->folder;
	struct repository *repository = folder->repository = above->repository;
	folder->holds_objects =
		above->holds_objects ||
		(repository && repository->folder == above && is_one_of(folder->at->text, stores));
	if (folder->is_new || folder->holds_objects || !was_repository(folder, fd))
		return;
	repository = folder->repository = arena_new(history->arena, struct repository);
	repository->folder = folder;
	repository->path = path_now(history->arena, folder->at);
	*arena_push(history->arena, history->repositories, history->repository_count) = repository;
}

bool repositories_hold(const struct history *history, const char *path)
{
	for (size_t i = 0; i < history->repository_count; i++)
		if (path_within(path, history->repositories[i]->path))
			return true;
	return false;
}

const char *repository_path(struct arena *arena, const struct repository *repository,
			    struct name *name)
{
	const char *path = path_now(arena, name);
	return path_within(path, repository->path) ? path + strlen(repository->path) + 1 : path;
}

static void let_stay(struct name *name, bool stays)
{
	name->stays |= stays;
	name->conflict = stays ? NULL : name->conflict;
}

/* Any later commit may need any object. So none is taken away, and those that were come back. */
static void judge_object(struct name *name)
{
	const struct object *old = name->before;
	const struct object *now = name->now;
	if (!old)
		let_stay(name,
			 now && now->is_new && (now->late || !starts_with(name->text, "tmp_")));
	else if (!now && S_ISDIR(old->before.mode))
		name->conflict = NULL;
	else if (!now)
		let_stay(name, !old->now.mode && !old->copy && !(old->what & CHANGES_EXISTENCE));
	else if (now == old) /* git sets the time of an object that it needs again */
		let_stay(name, !old->content_differs && old->before.mode == old->now.mode);
	else
		let_stay(name, now->is_new && now->late);
}

/* Any git that only looks may write the index anew, so only what that has staged counts. */
static void judge_index(struct history *history, struct name *name)
{
	const struct staging *staging =
		outside_staging(&history->outside, path_now(history->arena, name));
	REACH struct reach reach = { 0 };
	int folder = reach_object(&reach, name->folder, S_IXUSR);
	if (folder < 0 || !(name->staged = checksum_staged_at(folder, name->text)) || !staging)
		return;
	const struct object *old = name->before;
	if (!staging->altered)
		let_stay(name, old && !old->content_differs && name->now->is_new);
	else if (staging->interrupted)
		name->conflict = "something else staged changes during the run";
	else if (staging->last == name->staged && (!old || old->now.mode || old->copy))
		name->conflict = NULL;
}

/* The refs that somebody else has checked out since, in any work tree. */
static struct keyset find_checked_out(struct history *history, const struct repository *repository)
{
	struct arena *arena = history->arena;
	struct keyset refs = { .arena = arena };
	struct folder_listing trees;
	listing_read(arena, path_join(arena, repository->path, "worktrees"), &trees);
	for (size_t i = 0; i <= trees.count; i++) {
		struct object_state state;
		const char *path =
			i ? arena_printf(arena, "worktrees/%s/HEAD", trees.items[i - 1].name)
			  : "HEAD";
		const char *head = refs_read(arena, repository, path, &state);
		if (starts_with(head, "ref: ") && history_is_outside(history, state))
			keyset_add(&refs, head + strlen("ref: "),
				   strcspn(head + strlen("ref: "), "\n"));
	}
	return refs;
}

/* The refs in packed-refs, if somebody else has written that since. */
static struct keyset find_packed(struct history *history, const struct repository *repository)
{
	struct keyset refs = { .arena = history->arena };
	struct object_state state;
	const char *at = refs_read(history->arena, repository, "packed-refs", &state);
	if (history_is_outside(history, state))
		while ((at = strstr(at, " refs/")) && at++)
			keyset_add(&refs, at, strcspn(at, "\n"));
	return refs;
}

static void judge_refs(struct history *history, const struct repository *repository)
{
	struct keyset checked_out = find_checked_out(history, repository);
	struct keyset packed = find_packed(history, repository);
	for (size_t i = 0; i < repository->name_count; i++) {
		struct name *name = repository->names[i];
		const char *path = repository_path(history->arena, repository, name);
		if (name->changed && !name->now && keyset_has_text(&packed, path))
			name->conflict = "git has packed this ref since, and it may have moved";
		/* Git's clean-up packs the refs, and prunes what nothing has staged. */
		if (packed.count && name->staged && name->before && name_needs_undo(name)) {
			name->conflict =
				"git has cleaned up since, and may have pruned what it had staged";
			name->stays = true;
		}
		if (!name_needs_undo(name) || !keyset_has_text(&checked_out, path))
			continue;
		name->conflict = name->conflict ? name->conflict : "checked out after the run";
		/* A work tree must not be left on a branch that is gone. */
		for (struct name *it = name; it && !it->before; it = it->folder->at)
			it->stays = true;
	}
}

static bool is_wanted(const struct name *name, const char *text)
{
	return name->selected && !strcmp(name->text, text);
}

/* Why the repository would be left with a ref that leads nowhere, or without a later one. */
static const char *find_harm(struct arena *arena, const struct repository *repository,
			     struct name *name)
{
	const struct object *old = name->before;
	if (name->conflict && (is_wanted(name, "packed-refs") || is_wanted(name, "tables.list"))) {
		const char *saved = !old ? NULL : old->copy ? old->copy->stem : old->link;
		return saved ? arena_printf(arena,
					    "git has rewritten it since, and its earlier "
					    "version is %s",
					    saved)
			     : "git has rewritten it since";
	}
	if (is_wanted(name, "HEAD") && name_needs_undo(name) &&
	    refs_head_dangles(arena, repository, name))
		return "the branch that it was on has been removed since";
	return NULL;
}

static void hold_back(struct arena *arena, const struct repository *repository, struct name *cause,
		      const char *harm)
{
	static const char *const settings[] = { "config", "config.worktree", "hooks", "info",
						NULL };
	cause->conflict = arena_printf(arena, "%s; no ref of this repository can be undone", harm);
	for (size_t i = 0; i < repository->name_count; i++) {
		struct name *name = repository->names[i];
		const char *path = repository_path(arena, repository, name);
		name->stays |= !name->folder->holds_objects &&
			       !(name->before && name->before->holds_objects) &&
			       !is_one_of(arena_strndup(arena, path, strcspn(path, "/")), settings);
	}
}

/* Refs, logs and indexes go back together or, even in a forced undo, not at all. */
static void judge_whole(struct arena *arena, const struct repository *repository)
{
	for (size_t i = 0; i < repository->name_count; i++) {
		const char *harm = find_harm(arena, repository, repository->names[i]);
		if (harm) {
			hold_back(arena, repository, repository->names[i], harm);
			return;
		}
	}
	struct name *dangling = refs_find_dangling(arena, repository);
	if (dangling)
		hold_back(arena, repository, dangling, "git has pruned its commit since");
}

static void judge_name(struct history *history, struct name *name)
{
	struct repository *repository = name->folder->repository;
	if (name->now && !strcmp(name->text, "index") && name_needs_undo(name))
		judge_index(history, name);
	if (!repository)
		return;
	*arena_push(history->arena, repository->names, repository->name_count) = name;
	if (name->folder->holds_objects || (name->now && name->now->holds_objects) ||
	    starts_with(name->text, "sharedindex."))
		judge_object(name);
	else if (repository_is_remark(name->text))
		let_stay(name, name->conflict != NULL);
	else if (!strcmp(name->text, "shallow") && name->folder == repository->folder)
		let_stay(name,
			 name->now != NULL); /* it says which of the objects lack their parents */
}

void repositories_judge(struct history *history)
{
	for (size_t i = 0; i < history->name_count; i++) {
		struct name *name = history->names[i];
		/* The survey has not entered a folder that is gone. */
		if (name->before && !name->before->at) {
			name->before->repository = name->folder->repository;
			name->before->holds_objects =
				name->folder->holds_objects ||
				(name->folder->repository && !strcmp(name->text, "objects"));
		}
		judge_name(history, name);
	}
	for (size_t i = 0; i < history->repository_count; i++) {
		judge_refs(history, history->repositories[i]);
		judge_whole(history->arena, history->repositories[i]);
	}
}
