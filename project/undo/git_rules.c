/* What an undo may do to a repository, and what it must leave. */
#include <string.h>
#include <sys/stat.h>

#include "base/path.h"
#include "base/text.h"
#include "broker/supervisor/git/index.h"
#include "project/undo/handles.h"
#include "project/undo/refs.h"
#include "project/undo/survey.h"

static void let_stay(struct name *name, bool stays)
{
	name->stays |= stays;
	name->conflict = stays ? NULL : name->conflict;
}

/* True for objects, packs and what git writes about them. Git's drafts have other names. */
static bool looks_like_object(struct arena *arena, struct name *name)
{
	return words_match("pack- loose- commit-graph graph- multi-pack-index sharedindex.",
			   name->text, text_starts_with) ||
	       !name->text[strspn(name->text, "0123456789abcdef")] ||
	       S_ISDIR(name->now->now.mode) ||
	       path_within(repository_path(arena, name), "lfs/objects");
}

/* The name is restored, unless later work may have been built on what it holds. */
static void judge_doubtful(struct history *history, struct name *name)
{
	struct repository *repository = name->folder->repository;
	if (!name_needs_undo(name) || !name->now)
		return;
	if (!repository->refs_are_known)
		repository->refs_changed = refs_changed_outside(history, repository);
	repository->refs_are_known = true;
	name->stays = repository->refs_changed;
	if (name->stays)
		name->conflict = "refs have changed since the run, and may depend on it";
}

/* Any later commit may need any object. So none is taken away, and those that were come back. */
static void judge_object(struct history *history, struct name *name)
{
	const struct object *old = name->before;
	const struct object *now = name->now;
	if (!now && (!old || S_ISDIR(old->before.mode)))
		name->conflict = NULL;
	else if (!old && !now->late &&
		 outside_was_rewritten(&history->outside, path_now(history->arena, name)) &&
		 looks_like_object(history->arena, name) && !strstr(name->text, "graph"))
		judge_doubtful(history, name);
	else if (!old)
		let_stay(name,
			 now->is_new && (now->late || looks_like_object(history->arena, name)));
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
	HANDLES struct handles handles = { 0 };
	int folder = handles_open(&handles, name->folder, S_IXUSR);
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
	struct folder_listing trees = refs_list(arena, repository, "worktrees");
	for (size_t i = 0; i <= trees.count; i++) {
		struct object_state state;
		const char *path =
			i ? arena_printf(arena, "worktrees/%s/HEAD", trees.items[i - 1].name)
			  : "HEAD";
		const char *head = refs_read(arena, repository, path, &state);
		if (text_starts_with(head, "ref: ") && history_is_outside(history, state))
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
		const char *path = repository_path(history->arena, name);
		if (name->changed && !name->now && keyset_has_text(&packed, path))
			name->conflict = "git has packed this ref since, and it may have moved";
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
	cause->conflict = arena_printf(arena, "%s; no ref of this repository can be undone", harm);
	for (size_t i = 0; i < repository->name_count; i++) {
		struct name *name = repository->names[i];
		const char *path = repository_path(arena, name);
		name->stays |= !repository_keeps_objects(name) &&
			       !text_starts_with(path, "config") && !path_within(path, "hooks") &&
			       !path_within(path, "info");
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
	struct name *dangling = git_objects_find_dangling(arena, repository);
	if (dangling)
		hold_back(arena, repository, dangling,
			  "git has since pruned an object that it needs");
}

/*
 * No journal says what an index had staged if it came with a copied or a moved repository. Content
 * that has been staged since shows as a later object.
 */
static bool seems_refreshed(struct history *history, struct name *index)
{
	if (!index->conflict || !index->now || strcmp(index->text, "index") != 0 ||
	    outside_staging(&history->outside, path_now(history->arena, index)))
		return false;
	for (size_t i = 0; i < history->name_count; i++) {
		struct name *name = history->names[i];
		if (name->folder->repository == index->folder->repository && name->now &&
		    name->now->late && repository_keeps_objects(name))
			return false;
	}
	return true;
}

static void judge_name(struct history *history, struct name *name)
{
	struct repository *repository = name->folder->repository;
	if (!repository)
		return;
	if (name->now && !strcmp(name->text, "index") && name_needs_undo(name))
		judge_index(history, name);
	/* A repository that the runs made goes whole. Work in it shows in its refs and index. */
	if (repository->folder->is_new) {
		if (repository_keeps_objects(name) || repository_is_remark(name->text) ||
		    seems_refreshed(history, name))
			name->conflict = NULL;
		return;
	}
	*arena_push(history->arena, repository->names, repository->name_count) = name;
	const char *path = repository_path(history->arena, name);
	/* These two say which objects lack their parents, and where more objects are. */
	if (!strcmp(path, "shallow") || !strcmp(path, "objects/info/alternates"))
		judge_doubtful(history, name);
	else if (repository_keeps_objects(name) || text_starts_with(name->text, "sharedindex."))
		judge_object(history, name);
	else if (repository_is_remark(name->text))
		let_stay(name, name->conflict != NULL);
}

/* A ref may have moved between its own file and packed-refs, and its objects into a pack. */
static void select_together(struct arena *arena, const struct repository *repository)
{
	bool packed = false;
	bool asked = false;
	for (size_t i = 0; i < repository->name_count; i++) {
		struct name *name = repository->names[i];
		const char *path = repository_path(arena, name);
		bool is_packed = !strcmp(path, "packed-refs");
		packed |= is_packed && name_needs_undo(name);
		asked |= name->selected && (is_packed || path_within(path, "refs"));
	}
	for (size_t i = 0; packed && asked && i < repository->name_count; i++)
		repository->names[i]->selected = true;
}

void repositories_judge(struct history *history)
{
	for (size_t i = 0; i < history->name_count; i++) {
		struct name *name = history->names[i];
		/* The survey has not entered a folder that is gone. */
		if (name->before && !name->before->at) {
			name->before->repository = name->folder->repository;
			name->before->holds_objects = repository_keeps_objects(name);
		}
		judge_name(history, name);
	}
	for (size_t i = 0; i < history->repository_count; i++) {
		const struct repository *repository = history->repositories[i];
		if (repository->folder->is_new)
			continue;
		select_together(history->arena, repository);
		judge_refs(history, repository);
		judge_whole(history->arena, repository);
	}
}
