#include "broker/supervisor/git/changes.h"

#include <fcntl.h>
#include <string.h>
#include <strings.h>
#include <time.h>

#include "base/linux/fd.h"
#include "base/linux/stamp.h"
#include "broker/supervisor/core/caller.h"
#include "broker/supervisor/core/claims.h"
#include "broker/supervisor/core/git_verb.h"
#include "broker/supervisor/files/permit.h"
#include "broker/supervisor/git/drafts.h"
#include "broker/supervisor/git/install.h"
#include "broker/supervisor/git/relied.h"
#include "policy/git/hooks.h"
#include "policy/spelling.h"

static const char stray_link[] = "a link or a special file among git's own";

static const struct policy *policy_of(const struct call_request *request)
{
	return request->supervisor->policy;
}

/* Git holds a lock for a moment, so an old one was left by a crash. */
enum { MOST_LOCKS = 1024, STALE_SECONDS = 60 };

/*
 * Git writes config.lock and renames it to config. A git outside the sandbox does so unjudged, and
 * editors run one whenever a branch appears. So the command may touch only the locks that it made.
 * The supervisor's lock guards this list of them.
 */
struct git_locks {
	struct stamp latest[MOST_LOCKS]; /* a ring */
	size_t count;
};

static void remember(const struct supervisor *view, const struct stamp *stamp)
{
	LOCKED struct locked_state *state = supervisor_lock(view);
	if (!state->git_locks)
		state->git_locks = arena_new(state->lasting, struct git_locks);
	state->git_locks->latest[state->git_locks->count++ % MOST_LOCKS] = *stamp;
}

static bool is_remembered(const struct supervisor *view, const struct stamp *stamp)
{
	LOCKED struct locked_state *state = supervisor_lock(view);
	const struct git_locks *locks = state->git_locks;
	for (size_t i = 0; locks && i < locks->count && i < MOST_LOCKS; i++)
		if (stamp_equal(&locks->latest[i], stamp))
			return true;
	return false;
}

static bool is_own_lock(struct call_request *request, struct found *found)
{
	struct stamp stamp;
	int object = git_role_of(policy_of(request), found->path).part == GIT_LOCK
			     ? found_object(request, found)
			     : -1;
	return object >= 0 && !stamp_of(object, &stamp) &&
	       is_remembered(request->supervisor, &stamp);
}

/* The lock is always made with O_EXCL, since another git may have taken the lock since we looked. */
static long create_lock(struct change *change)
{
	int error = caller_impersonate(change->request, true);
	change->flags |= O_EXCL;
	change->made = error ? error
			     : open_exact(change->at->parent, change->at->leaf, change->flags,
					  change->mode);
	if (change->made < 0)
		return change->made;
	struct stamp stamp;
	if (!stamp_of(change->made, &stamp))
		remember(change->request->supervisor, &stamp);
	return 0;
}

/* Git keeps the index locked while a filter runs, and a commit does so until its editor ends. */
static bool is_stale(struct call_request *request, int lock, const struct stat *status)
{
	if (time(NULL) - status->st_ctime <= STALE_SECONDS || git_has_writer(request, lock))
		return false;
	AUTO_CLOSE_LIST DIR *all = proc_list_all();
	for (pid_t pid; (pid = proc_next(all)) >= 0;)
		if (text_starts_with(proc_text_of(pid, "comm").text, "git") &&
		    !strcmp(git_verb_of(request->arena, pid), "commit"))
			return false;
	return true;
}

/* A missing lock is an error here, since another git could make it before the call is run. */
static int check_lock(struct call_request *request, struct found *found)
{
	if (git_role_of(policy_of(request), found->path).part != GIT_LOCK)
		return 0;
	int object = found_object(request, found);
	struct stat status;
	if (object < 0 || fstat(object, &status) < 0)
		return object < 0 ? object : -errno;
	if (!S_ISREG(status.st_mode) || is_own_lock(request, found) ||
	    is_stale(request, object, &status))
		return 0;
	return git_deny(request, found,
			"a lock that another git may hold: it is under a minute old, or open, or a "
			"commit is running");
}

static const char *repository_around(const struct call_request *request, const char *path)
{
	return arena_strndup(request->arena, path, git_repository_around(policy_of(request), path));
}

/*
 * A branch may have a symlink where another had a submodule. One that only leads down, to no
 * repository, does no harm while the place that it leads to is watched in its turn.
 */
static bool may_lead_on(struct call_request *request, const struct found *link, const char *target,
			const char *relied)
{
	const struct policy *policy = policy_of(request);
	if (!target || *target == '/' || strstr(target, ".."))
		return false;
	struct resolution where = place_follow(
		request->arena, &policy->place, path_folder(request->arena, link->path),
		arena_printf(request->arena, "%s%s", target, relied + strlen(link->path)));
	if (where.crossing_count || !git_guards(policy, where.path) ||
	    paths_overlap(where.path, link->path) || path_within(policy->place.cwd, where.path) ||
	    !policy_decide(policy, OP_WRITE, where.path).allowed ||
	    !policy_decide(policy, OP_READ, where.path).allowed ||
	    git_repository_around(policy, path_join(request->arena, where.path, "HEAD")))
		return false;
	git_rely_for(request, arena_printf(request->arena, "%s%s", where.path,
					   git_key_is(relied, "*/") ? "/" : ""));
	return true;
}

/*
 * A git outside writes its logs and messages through a symlink, into its config or any file of the
 * user's. It makes only one itself, to "testing", to try whether they work.
 */
static int check_symlink(struct call_request *request, const struct found *at, const char *target)
{
	struct git_role role = git_role_of(policy_of(request), at->path);
	bool is_trial = target && !strcmp(target, "testing");
	if (role.part || git_completes_repository(policy_of(request), at->path) ||
	    (!is_trial && (role.among_children || *repository_around(request, at->path))))
		return git_deny(request, at, stray_link);
	if (git_hooks_near(request->arena, policy_of(request), at->path).folder)
		return git_deny(request, at, "a symlink on the way to git's hooks");
	struct strings relied = git_relied_on(request, at->path);
	for (size_t i = 0; i < relied.count; i++)
		if (!may_lead_on(request, at, target, relied.items[i]))
			return git_deny(request, at, "a symlink on a path that git's files name");
	return 0;
}

/* A name that is new to git's folder must be one that could be written there. */
static int check_known(struct call_request *request, struct found *at)
{
	const struct policy *policy = policy_of(request);
	const struct bound_rule *rule = git_denial(policy, OP_WRITE, at->path);
	if (!rule || !rule->source->is_git_unknown)
		return 0;
	int error = found_look(at);
	return error ? error : deny_path(request, OP_WRITE, at, (struct verdict){ .rule = rule });
}

/* A relative core.hooksPath of the user's holds in every new repository. */
static int check_new_tree(struct call_request *request, const struct found *at, const char *git_dir)
{
	return git_hooks_lie_ready(request->arena, policy_of(request),
				   path_folder(request->arena, at->path), git_dir)
		       ? git_deny(request, at,
				  "a repository beside hooks that were made beforehand")
		       : 0;
}

static int check_new(struct change *change)
{
	struct call_request *request = change->request;
	struct found *at = change->at;
	mode_t type = change->mode;
	if (!git_guards(policy_of(request), at->path) ||
	    (S_ISDIR(type) && git_ignores(policy_of(request), at->path)))
		return 0;
	int error = found_look(at);
	if (error || at->exists)
		return error;
	enum git_part part = git_role_of(policy_of(request), at->path).part;
	if (S_ISLNK(type))
		error = check_symlink(request, at, change->target);
	else if (!S_ISDIR(type))
		error = part ? git_deny(request, at, stray_link) : check_known(request, at);
	else if (part == GIT_POINTER)
		error = check_new_tree(request, at, at->path);
	return error ? error : git_adopt_around(change, at);
}

/* Such a config holds the user's settings, and without it any new one would pass for the first. */
static bool is_lasting_config(const struct policy *policy, const struct found *found)
{
	struct git_role role = git_role_of(policy, found->path);
	return role.part == GIT_CONFIG &&
	       git_was_found_at_launch(policy, found->path, role.repository);
}

static int check_removal(struct call_request *request, struct found *found)
{
	const struct policy *policy = policy_of(request);
	if (git_ignores(policy, found->path))
		return 0;
	int error = check_lock(request, found);
	if (error || !git_rules_allow(request, found))
		return error;
	if (is_lasting_config(policy, found) && !found_look(found) && found->exists &&
	    !S_ISDIR(found->status.st_mode))
		return git_deny(request, found, "the removal of git's config");
	return 0;
}

static bool would_divert(struct call_request *request, const struct found *from,
			 const struct found *to)
{
	struct strings paths = git_relied_on(request, to->path);
	for (size_t i = 0; i < paths.count; i++) {
		struct resolution where =
			place_follow(request->arena, &policy_of(request)->place, from->path,
				     paths.items[i] + strlen(to->path));
		if (where.crossing_count ||
		    (where.type != ENTRY_MISSING && git_key_is(paths.items[i], "*/")))
			return true;
	}
	return false;
}

/* Whether the folder stays in its repository, and among the parts of it that may hold anything. */
static bool is_among_data(struct call_request *request, const struct found *from,
			  const struct found *to, const char *repository)
{
	return !strcmp(repository, repository_around(request, from->path)) &&
	       !git_is_unknown(policy_of(request), path_join(request->arena, to->path, "a/a"),
			       strlen(repository));
}

/* In a bare repository, only a work tree may have a name that git does not use. */
static bool hides_unknown(struct call_request *request, const struct found *from,
			  const struct found *to)
{
	const struct policy *policy = policy_of(request);
	const char *parent = path_folder(request->arena, to->path);
	return git_is_repository(policy, parent, strlen(parent)) &&
	       git_denial(policy, OP_WRITE, path_join(request->arena, to->path, "a")) &&
	       !git_folder_of(request->arena, &policy->place, from->path);
}

/* Where we cannot vouch for all that a folder holds, EXDEV makes mv copy it file by file. */
static int move_folder(struct change *change, struct found *from, struct found *to)
{
	struct call_request *request = change->request;
	const struct policy *policy = policy_of(request);
	struct git_role role = git_role_of(policy, to->path);
	const char *entered = repository_around(request, to->path);
	/* `git refs migrate` prepares this folder further down. */
	if (role.part == GIT_FOLDER && !role.is_moved && !strcmp(to->leaf, "reftable") &&
	    !strcmp(from->leaf, to->leaf) &&
	    !strcmp(entered, path_folder(request->arena, to->path)) &&
	    path_within(from->path, entered)) {
		int object = found_object(request, from);
		return object < 0 ? object : git_adopt_part(change, from, to->path);
	}
	if (!git_guards(policy, from->path) || role.among_children ||
	    (*entered && !is_among_data(request, from, to, entered)) ||
	    (role.part && role.part != GIT_POINTER) || would_divert(request, from, to) ||
	    git_completes_repository(policy, to->path) || hides_unknown(request, from, to) ||
	    git_hooks_near(request->arena, policy, to->path).folder)
		return -EXDEV;
	/* A submodule's core.worktree is relative, and so moves with the folder. */
	struct strings moving = git_relied_on(request, from->path);
	for (size_t i = 0; i < moving.count; i++)
		git_rely_for(request, arena_printf(request->arena, "%s%s", to->path,
						   moving.items[i] + strlen(from->path)));
	if (role.part != GIT_POINTER)
		return 0;
	int error = found_object(request, from);
	if (error >= 0)
		error = check_new_tree(request, to, from->path);
	return error ? error : git_adopt(change, from, to->path);
}

/* `from` has been looked at. */
static int arrive(struct change *change, struct found *from, struct found *to)
{
	struct call_request *request = change->request;
	mode_t type = from->status.st_mode;
	if (!git_guards(policy_of(request), to->path))
		return 0;
	/* Git's folder takes a folder under any name, and a file must not inherit that name. */
	if (change_is_swap(change) && !S_ISDIR(type) && S_ISDIR(to->status.st_mode) &&
	    (git_repository_around(policy_of(request), to->path) ||
	     git_is_repository(policy_of(request), to->path,
			       strlen(path_folder(request->arena, to->path)))))
		return -EXDEV;
	int error = S_ISDIR(type)   ? move_folder(change, from, to)
		    : S_ISLNK(type) ? check_symlink(request, to, NULL)
				    : check_known(request, to);
	if (error || git_ignores(policy_of(request), to->path))
		return error;
	error = git_adopt_around(change, to);
	enum git_part part = git_role_of(policy_of(request), to->path).part;
	if (error || (part == GIT_LOCK ? is_own_lock(request, to) && is_own_lock(request, from)
				       : S_ISDIR(type) || part < GIT_CONFIG))
		return error;
	/* Hooks stage into the index that their git has locked, and that git may be outside. */
	if (part == GIT_LOCK && !strstr(to->leaf, "index"))
		return git_deny(request, to, "a file in the place of one of git's locks");
	if (change_is_swap(change))
		return git_deny(request, to, "an exchange with one of git's own files");
	return git_install_instead(change);
}

/* The source was looked up under an earlier claim, so its path may be out of date. */
static int check_link_source(struct call_request *request, struct found *from, struct found *to)
{
	int error = claim_filesystem(request, to->parent);
	if (!error)
		error = found_refresh(request, to);
	if (!error)
		error = location_of(request, from->object, &from->path, &from->removed);
	if (!error && git_role_of(policy_of(request), from->path).part >= GIT_HOOK)
		return git_deny(request, from, "a hard link to one of git's own files");
	return error ? error : check_lock(request, from);
}

static int check_link(struct change *change, struct found *from, struct found *to)
{
	const struct policy *policy = policy_of(change->request);
	if (S_ISDIR(from->status.st_mode))
		return 0;
	int error = git_ignores(policy, from->path) && git_ignores(policy, to->path)
			    ? 0
			    : check_link_source(change->request, from, to);
	return error ? error : arrive(change, from, to);
}

static bool is_same_file(const struct found *a, const struct found *b)
{
	return b->exists && a->status.st_dev == b->status.st_dev &&
	       a->status.st_ino == b->status.st_ino;
}

static int check_rename(struct change *change, struct found *from, struct found *to)
{
	if (!policy_of(change->request)->git_is_guarded || is_same_file(from, to))
		return 0;
	int error = check_removal(change->request, from);
	if (!error && change_is_swap(change))
		error = check_removal(change->request, to);
	if (!error && change_is_swap(change))
		error = arrive(change, to, from);
	return error ? error : arrive(change, from, to);
}

static int check_open(struct change *change)
{
	if (change->at->exists || !git_guards(policy_of(change->request), change->at->path))
		return 0;
	int error = check_known(change->request, change->at);
	return error ? error : git_adopt_around(change, change->at);
}

static int check(struct change *change)
{
	switch (change->kind) {
	case CHANGE_OPEN:
		return check_open(change);
	case CHANGE_CREATE:
		return check_new(change);
	case CHANGE_REMOVE:
		return check_removal(change->request, change->at);
	case CHANGE_LINK:
		return check_link(change, change->from, change->at);
	case CHANGE_RENAME:
		return check_rename(change, change->from, change->at);
	default:
		/* policy_decide has all that the guard says about the other kinds. */
		return 0;
	}
}

int git_guard(struct change *change)
{
	int error = check(change);
	return error ? error : git_finish_adopting(change);
}

/* For a hook that the rules allow, since policy_decide denies every change to one. */
static int permit_hook(struct change *change)
{
	(void)change;
	return 0;
}

/* Unlike any other file, this one cannot be made as the command's own entry of a shared folder. */
static int permit_new_file(struct change *change)
{
	int error = permit_path(change->request, OP_ALTER, change->at);
	return error || (change->flags & ACCESS_BITS) == O_WRONLY
		       ? error
		       : permit_path(change->request, OP_READ, change->at);
}

/*
 * Every `npm install` has husky write its folder "_" again, and fails if that does. So its files
 * can be written with the bytes that they have, which changes nothing.
 */
static bool is_huskys(struct call_request *request, struct found *at)
{
	const struct policy *policy = policy_of(request);
	if (!git_key_is(path_folder(request->arena, at->path), "*/_") || found_look(at) ||
	    !at->exists || !S_ISREG(at->status.st_mode))
		return false;
	struct verdict verdict = policy_decide(policy, OP_WRITE, at->path);
	return !verdict.allowed && verdict.rule && verdict.rule->source->git_advice &&
	       git_role_of(policy, at->path).part <= GIT_HOOK &&
	       policy_decide(policy, OP_READ, at->path).allowed;
}

/* Husky removes one file before it writes it again. */
static long leave_in_place(struct change *change)
{
	(void)change;
	return 0;
}

static int prepare_open(struct change *change)
{
	struct call_request *request = change->request;
	const struct policy *policy = policy_of(request);
	struct found *at = change->at;
	int error = found_look(at);
	if (error || (!at->exists && (!(change->flags & O_CREAT) || at->removed)))
		return error;
	struct git_role role = git_role_of(policy, at->path);
	if ((change->flags & (ACCESS_BITS | O_EXCL | O_APPEND)) == O_WRONLY &&
	    is_huskys(request, at)) {
		change->permit = permit_hook;
		change->act = git_open_draft;
		return 0;
	}
	if (role.part >= GIT_HOOK && git_may_draft(request, at, role, change->flags)) {
		change->permit = role.part == GIT_HOOK ? permit_hook : NULL;
		change->act = git_open_draft;
		return git_rules_allow(request, at) ? git_judge_source(request, at, role) : 0;
	}
	/* `git commit -p` opens its lock again. A second git of the run must still find it taken. */
	if (at->exists && role.part == GIT_LOCK && !(change->flags & O_EXCL) &&
	    is_own_lock(request, at))
		change->permit = permit_new_file;
	if (at->exists)
		return 0;
	if (role.part == GIT_LOCK || git_completes_repository(policy, at->path))
		change->permit = permit_new_file;
	if (role.part == GIT_LOCK)
		change->act = create_lock;
	return role.part < GIT_HOOK ? 0
				    : deny_path(request, OP_WRITE, at,
						policy_decide(policy, OP_WRITE, at->path));
}

static bool sets_times(enum action action)
{
	return action == ACT_UTIMENS || action == ACT_UTIMES || action == ACT_UTIME;
}

/*
 * What a name means to git depends on the names around it, so a call that the guard may care about
 * runs alone on its file system, and forgets what it saw before. A rename has that claim already,
 * and check_link_source takes it for a link.
 */
int git_prepare(struct change *change)
{
	struct call_request *request = change->request;
	struct found *at = change->at;
	if (git_writer_must_fail(change))
		return -EACCES;
	/* Git touches a shared index whenever it reads it, which otherwise counts as a write. */
	if (change->kind == CHANGE_ATTRIBUTES && sets_times(request->call->action) &&
	    git_role_of(policy_of(request), at->path).part == GIT_INDEX)
		change->permit = NULL;
	bool opens = change->kind == CHANGE_OPEN && !(change->flags & O_DIRECTORY);
	if (!(opens || change->kind == CHANGE_CREATE || change->kind == CHANGE_REMOVE) ||
	    at->parent < 0 || git_ignores(policy_of(request), at->path))
		return 0;
	int error = claim_filesystem(request, at->parent);
	at->looked = false;
	at->object = -1;
	if (error || (error = found_refresh(request, at)))
		return error;
	if ((change->kind == CHANGE_REMOVE ||
	     (change->kind == CHANGE_CREATE && S_ISDIR(change->mode))) &&
	    git_role_of(policy_of(request), at->path).part == GIT_HOOK &&
	    git_rules_allow(request, at))
		change->permit = permit_hook;
	if (change->kind == CHANGE_REMOVE && change->act && !strcmp(at->leaf, "husky.sh") &&
	    is_huskys(request, at)) {
		change->permit = permit_hook;
		change->act = leave_in_place;
	}
	return opens ? prepare_open(change) : 0;
}
