/*
 * Any program can call itself git, so each step here is a change like any other: the guard judges
 * it and the journal records it. It gains only the right to undo what it was allowed to do.
 */
#include "broker/supervisor/git/put_back.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "base/host.h"
#include "base/linux/fd.h"
#include "base/path.h"
#include "broker/supervisor/core/caller.h"
#include "broker/supervisor/core/claims.h"
#include "broker/supervisor/files/copies.h"
#include "broker/supervisor/files/handlers.h"
#include "broker/supervisor/files/permit.h"
#include "broker/supervisor/git/index.h"
#include "policy/git/settings.h"
#include "policy/spelling.h"

#define BESIDE ".before-git"

static const char saved[] = "another process wrote it; its old content is beside it, in *" BESIDE;

struct step {
	struct call_request *request;
	struct original *original;
	struct found at;
	struct version seen; /* which may be replaced */
	bool keeps_stash;    /* since a file that it may hold has not come back */
};

static int find(struct call_request *request, const char *path, struct found *found)
{
	int parent = request_hold(request, open_exact(AT_FDCWD, path_folder(request->arena, path),
						      O_PATH | O_DIRECTORY, 0));
	*found = (struct found){
		.path = path, .parent = parent, .leaf = path_leaf(path), .object = -1
	};
	return parent < 0 ? parent : 0;
}

static bool holds(struct arena *arena, const char *folder, const char *name)
{
	return version_at(AT_FDCWD, path_join(arena, folder, name)).mode;
}

/* The repository's folder that the path lies in, or NULL for a file of a work tree. */
static const char *git_folder_of(struct arena *arena, const char *path)
{
	for (const char *folder = path; folder[1];) {
		folder = path_folder(arena, folder);
		if (holds(arena, folder, ".git"))
			break;
		if (holds(arena, folder, "HEAD") &&
		    (holds(arena, folder, "config") || holds(arena, folder, "gitdir")))
			return folder;
	}
	return NULL;
}

static uint32_t staged_in(const char *path)
{
	struct arena arena = { 0 };
	struct bytes index;
	uint32_t sum =
		host_read_file(&arena, path, LARGEST_INDEX, &index) ? 0 : checksum_staged(index);
	arena_free(&arena);
	return sum;
}

/* An editor's `git status` rewrites the index at any time, and stages nothing. */
static bool was_only_refreshed(const struct step *step)
{
	AUTO_CLOSE int now = open_exact(step->at.parent, step->at.leaf, O_PATH, 0);
	uint32_t sum = step->original->left_index < 0 || !S_ISREG(step->seen.mode)
			       ? 0
			       : staged_in(fd_link(now).text);
	return sum && sum == staged_in(fd_link(step->original->left_index).text);
}

/* `name` is the path within the repository's folder, or NULL. */
static bool is_as_left(const struct step *step, const char *name)
{
	/* Git keeps these open for a while, or has an editor or a hook write them. */
	static const char passing[] = "*.lock *_HEAD *MSG rebase-* sequencer/*";
	const struct original *original = step->original;
	if (name && original->left.mode && words_match(passing, name, git_key_is))
		return true;
	/* Git has built on another's commit or setting, which the old content lacks. */
	if (name && original->shared &&
	    words_match("refs/* packed-refs logs/* reftable/* config", name, git_key_is))
		return false;
	return original->writer || version_equal(&original->left, &step->seen) ||
	       was_only_refreshed(step);
}

/* The claim was given up for a moment, so the name is looked at again. */
static int permit_step(struct change *change)
{
	const struct step *step = change->details;
	struct found *at = change->at;
	const char *path = at->path;
	int error = found_refresh(change->request, at);
	struct version now = version_at(at->parent, at->leaf);
	if (error || !version_equal(&now, &step->seen))
		return error ? error : -EBUSY;
	/* A folder may hold other things by now, and lie under other rules. */
	if (change->from && S_ISDIR(change->from->status.st_mode))
		return permit_rename(change);
	/* Where no rule speaks, as in /tmp, the name may have become somebody else's. */
	bool undoes = !strcmp(path, step->original->path) && !strcmp(at->path, path) &&
		      (step->original->guarded ||
		       (change->kind == CHANGE_REMOVE &&
			policy_decide(change->request->supervisor->policy, OP_ALTER, path).rule));
	return undoes ? 0 : permit_path(change->request, OP_ALTER, at);
}

static int permit_any(struct change *change)
{
	(void)change;
	return 0;
}

static long remove_name(struct change *change)
{
	const struct found *at = change->at;
	bool is_folder = S_ISDIR(version_at(at->parent, at->leaf).mode);
	return result_of(unlinkat(at->parent, at->leaf, is_folder ? AT_REMOVEDIR : 0));
}

static long make(struct change *change)
{
	const struct original *original = ((struct step *)change->details)->original;
	const struct version *before = &original->before;
	const struct found *at = change->at;
	if (change->target)
		return result_of(symlinkat(change->target, at->parent, at->leaf));
	bool is_folder = S_ISDIR(before->mode);
	if (is_folder && mkdirat(at->parent, at->leaf, S_IRWXU) < 0)
		return -errno;
	AUTO_CLOSE int fd =
		is_folder ? open_exact(at->parent, at->leaf, O_DIRECTORY, 0)
			  : open_exact(at->parent, at->leaf, O_WRONLY | O_CREAT | O_EXCL, S_IRUSR);
	if (fd < 0)
		return fd;
	int error =
		is_folder ? 0 : content_copy(original->content, original->offset, before->size, fd);
	(void)!fchown(fd, before->user, before->group);
	fchmod(fd, before->mode & ~(mode_t)(S_IFMT | (is_folder ? 0 : S_ISUID | S_ISGID)));
	futimens(fd, (struct timespec[]){ before->modified, before->modified });
	if (error)
		unlinkat(at->parent, at->leaf, 0);
	return error;
}

static long move(struct change *change)
{
	return result_of(renameat(change->from->parent, change->from->leaf, change->at->parent,
				  change->at->leaf));
}

/* The journal hears each result, and the descriptors stay open for the next change. */
static long perform(struct step *step, struct change change)
{
	struct call_request *request = change.request = step->request;
	change.details = step;
	change.puts_back = true;
	long result = change_perform(change);
	size_t held = request->held_count;
	request->held_count = 0;
	request->denial = (struct denial){ 0 };
	request_finish(request, result);
	request->held_count = held;
	return result;
}

static long rename_to(struct step *step, struct found *from)
{
	from->looked = step->at.looked = false;
	int error = found_look(from);
	if (!error)
		error = found_look(&step->at);
	return error ? error
		     : perform(step, (struct change){ NULL, CHANGE_RENAME, &step->at, from,
						      .permit = permit_step, .act = move });
}

/* The claim on the file system keeps commands from the copy while it has its first name. */
static long restore_file(struct step *step)
{
	const struct original *original = step->original;
	struct arena *arena = step->request->arena;
	struct found copy = { .parent = step->at.parent, .object = -1 };
	copy.leaf = arena_printf(arena, COPY_PREFIX "%d", (int)step->request->tid);
	copy.path = path_join(arena, path_folder(arena, step->at.path), copy.leaf);
	long error =
		original->content < 0 && !original->target
			? -ENODATA
			: perform(step, (struct change){ NULL, CHANGE_CREATE, &copy,
							 .mode = original->before.mode & S_IFMT,
							 .target = original->target,
							 .permit = permit_any, .act = make });
	if (!error && (error = rename_to(step, &copy)))
		perform(step, (struct change){ NULL, CHANGE_REMOVE, &copy, .permit = permit_any,
					       .act = remove_name });
	return error;
}

static long restore(struct step *step)
{
	mode_t was = step->original->before.mode, is = step->seen.mode;
	if (is && (!was || S_ISDIR(was) || S_ISDIR(is))) {
		long error =
			perform(step, (struct change){ NULL, CHANGE_REMOVE, &step->at,
						       .permit = permit_step, .act = remove_name });
		if (error)
			return error;
		step->seen = (struct version){ 0 };
		step->at.looked = false;
	}
	if (!S_ISDIR(was))
		return was ? restore_file(step) : 0;
	return perform(step, (struct change){ NULL, CHANGE_CREATE, &step->at, .mode = S_IFDIR,
					      .permit = permit_step, .act = make });
}

static bool aim_at(struct step *step, const char *path)
{
	step->seen = (struct version){ 0 };
	return !find(step->request, path, &step->at);
}

static bool move_back(struct step *step)
{
	struct found from = step->at;
	if (!version_equal(&step->seen, &step->original->left) ||
	    !aim_at(step, step->original->moved_from) || rename_to(step, &from))
		return false;
	return !step->original->before.mode || (aim_at(step, from.path) && !restore(step));
}

/* Uncommitted work may have been there. */
static const char *keep_beside(struct step *step)
{
	const struct original *original = step->original;
	const char *path = arena_printf(step->request->arena, "%s" BESIDE, original->path);
	for (int i = 2; version_at(AT_FDCWD, path).mode; i++)
		path = arena_printf(step->request->arena, "%s.%d" BESIDE, original->path, i);
	if (!S_ISREG(original->before.mode) || original->guarded ||
	    !policy_decide(step->request->supervisor->policy, OP_READ, original->path).allowed ||
	    !aim_at(step, path) || restore_file(step))
		return "another process wrote it";
	return saved;
}

/* NULL once the name is as it was, or else why it is not. */
static const char *put_back(struct step *step, struct originals *all)
{
	static const char failed[] = "it could not be restored";
	struct original *original = step->original;
	struct arena *arena = step->request->arena;
	mode_t was = original->before.mode;
	if (!was && !original->left.mode && !original->writer)
		return NULL;
	if (!aim_at(step, original->path) || claim_filesystem(step->request, step->at.parent))
		return was || original->moved_from ? failed : NULL;
	step->seen = version_at(step->at.parent, step->at.leaf);
	if (original->moved_from)
		return move_back(step) ? NULL : failed;
	if (S_ISDIR(was) ? S_ISDIR(step->seen.mode) : !was && !step->seen.mode)
		return NULL;

	const char *folder = git_folder_of(arena, original->path);
	const char *name = folder ? original->path + strlen(folder) + 1 : NULL;
	const struct original *head =
		folder ? originals_find(all, path_join(arena, folder, "HEAD")) : NULL;
	bool in_new_repository = head && !head->before.mode;
	/* Another git may have come to rely on these. Git itself removes those that nothing needs. */
	if (name && !was && !in_new_repository && !words_match("*.lock *.keep", name, git_key_is) &&
	    words_match("objects/* reftable/*", name, git_key_is))
		return NULL;
	if (name && step->keeps_stash &&
	    words_match("refs/stash logs/refs/stash */autostash MERGE_AUTOSTASH", name, git_key_is))
		return "it may hold your uncommitted work";
	if (!in_new_repository && !is_as_left(step, name))
		return name ? "another process wrote it" : keep_beside(step);
	return restore(step) ? failed : NULL;
}

const char *git_edited_commit(struct call_request *request, struct originals *all)
{
	enum { SHORT_HASH = 12 };
	struct arena *arena = request->arena;
	const struct original *message = all->latest;
	while (message && strcmp(path_leaf(message->path), "COMMIT_EDITMSG") != 0)
		message = message->earlier;
	const char *head =
		message ? path_join(arena, path_folder(arena, message->path), "HEAD") : NULL;
	if (!head || !policy_decide(request->supervisor->policy, OP_READ, head).allowed)
		return NULL;
	char *hash = arena_alloc(arena, SHORT_HASH + 1, 1);
	AUTO_CLOSE int fd = open_exact(AT_FDCWD, head, O_RDONLY | O_NONBLOCK, 0);
	(void)!pread(fd, hash, SHORT_HASH, 0);
	return strspn(hash, "0123456789abcdef") == SHORT_HASH ? hash : NULL;
}

struct strings git_put_back(struct call_request *request, struct originals *all)
{
	struct strings left = { 0 };
	struct arena *lasting = request->arena;
	bool lost = false;
	request->flags = 0;
	caller_impersonate(request, true);
	for (struct original *each = all->latest; each; each = each->earlier) {
		struct arena scratch = { 0 };
		request->arena = &scratch;
		const char *why = put_back(
			&(struct step){ request, .original = each, .keeps_stash = lost }, all);
		lost |= why && why != saved && each->before.mode &&
			!git_folder_of(&scratch, each->path);
		request_finish(request, 0);
		request->arena = lasting;
		arena_free(&scratch);
		if (why)
			strings_add(lasting, &left,
				    arena_printf(lasting, "%s (%s)", each->path, why));
	}
	return left;
}
