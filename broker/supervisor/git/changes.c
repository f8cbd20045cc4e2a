#include "broker/supervisor/git/changes.h"

#include <fcntl.h>
#include <string.h>
#include <strings.h>

#include "base/linux/fd.h"
#include "broker/supervisor/core/claims.h"
#include "broker/supervisor/git/locks.h"
#include "broker/supervisor/core/location.h"

static const char stray_link[] = "a link or a special file among git's own";

static const struct policy *policy_of(const struct call_request *request)
{
	return request->supervisor->policy;
}

/* The nearest folder above that is named .git or was a repository at launch, or "". */
static const char *repository_around(const struct call_request *request, const char *path)
{
	const struct policy *policy = policy_of(request);
	/* A work tree may lie inside its bare repository. */
	size_t least = path_within(path, policy->place.cwd) ? strlen(policy->place.cwd) : 1;
	for (size_t end = strlen(path); end >= least; end--)
		if (path[end] == '/' &&
		    ((end >= strlen("/.git") &&
		      !strncasecmp(path + end - strlen("/.git"), "/.git", strlen("/.git"))) ||
		     git_was_found_at_launch(policy, path, end)))
			return arena_strndup(request->arena, path, end);
	return "";
}

/*
 * A git outside writes its logs and messages through a symlink, into its config or any file of the
 * user's. It makes only one itself, to "testing", to try whether they work.
 */
static int check_symlink(struct call_request *request, const struct found *at, const char *target)
{
	struct git_role role = git_role_of(policy_of(request), at->path);
	bool is_trial = target && !strcmp(target, "testing");
	if (role.part ||
	    (!is_trial && (role.among_children || *repository_around(request, at->path))))
		return git_deny(request, at, stray_link);
	return git_relied_on(request, at->path).count
		       ? git_deny(request, at, "a symlink on the way to a repository")
		       : 0;
}

int git_check_new(struct call_request *request, struct found *at, mode_t type, const char *target)
{
	if (!git_guards(policy_of(request), at->path) ||
	    (!S_ISLNK(type) && git_ignores(policy_of(request), at->path)))
		return 0;
	int error = found_look(at);
	if (error || at->exists)
		return error;
	if (S_ISLNK(type))
		error = check_symlink(request, at, target);
	else if (!S_ISDIR(type) && git_role_of(policy_of(request), at->path).part)
		error = git_deny(request, at, stray_link);
	return error ? error : git_adopt_around(request, at);
}

/* It holds the user's settings, and without it any new one would pass for the first. */
static bool is_lasting_config(const struct policy *policy, const struct found *found)
{
	struct git_role role = git_role_of(policy, found->path);
	return role.part == GIT_CONFIG &&
	       git_was_found_at_launch(policy, found->path, role.repository);
}

int git_check_removal(struct call_request *request, struct found *found)
{
	const struct policy *policy = policy_of(request);
	if (git_ignores(policy, found->path))
		return 0;
	int error = git_check_lock(request, found);
	if (error || !git_rules_allow(request, found))
		return error;
	if (is_lasting_config(policy, found) && !found_look(found) && found->exists &&
	    !S_ISDIR(found->status.st_mode))
		return git_deny(request, found, "the removal of git's config");
	return git_role_of(policy, found->path).part == GIT_HOOK ? GIT_SETTLED : 0;
}

static bool would_divert(struct call_request *request, const struct found *from,
			 const struct found *to)
{
	struct strings paths = git_relied_on(request, to->path);
	for (size_t i = 0; i < paths.count; i++) {
		struct resolution where =
			place_follow(request->arena, &policy_of(request)->place, from->path,
				     paths.items[i] + strlen(to->path));
		if (where.crossing_count || where.type != ENTRY_MISSING)
			return true;
	}
	return false;
}

/* Where we cannot vouch for all that a folder holds, EXDEV makes mv copy it file by file. */
static int move_folder(struct call_request *request, struct found *from, struct found *to)
{
	struct git_role role = git_role_of(policy_of(request), to->path);
	const char *entered = repository_around(request, to->path);
	if (!git_guards(policy_of(request), from->path) || role.among_children ||
	    (*entered && strcmp(entered, repository_around(request, from->path)) != 0) ||
	    (role.part && role.part != GIT_POINTER) || would_divert(request, from, to))
		return -EXDEV;
	if (role.part == GIT_POINTER && strcasecmp(from->leaf, ".git") != 0)
		return git_adopt(request, found_object(request, from), to->path);
	return 0;
}

/* `from` has been looked at. */
static int arrive(struct call_request *request, struct found *from, struct found *to, int flags)
{
	mode_t type = from->status.st_mode;
	if (!git_guards(policy_of(request), to->path))
		return 0;
	int error = S_ISDIR(type)   ? move_folder(request, from, to)
		    : S_ISLNK(type) ? check_symlink(request, to, NULL)
				    : 0;
	if (error || git_ignores(policy_of(request), to->path))
		return error;
	error = git_adopt_around(request, to);
	enum git_part part = git_role_of(policy_of(request), to->path).part;
	if (!error && part == GIT_LOCK)
		return git_deny(request, to, "a file in the place of one of git's locks");
	if (error || S_ISDIR(type) || part < GIT_CONFIG)
		return error;
	if (flags & RENAME_SWAP)
		return git_deny(request, to, "an exchange with one of git's own files");
	error = git_install(request, found_object(request, from), to, flags & RENAME_KEEP);
	return error ? error : GIT_SETTLED;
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
	return error ? error : git_check_lock(request, from);
}

int git_link(struct call_request *request, struct found *from, struct found *to)
{
	const struct policy *policy = policy_of(request);
	if (S_ISDIR(from->status.st_mode))
		return 0;
	int error = git_ignores(policy, from->path) && git_ignores(policy, to->path)
			    ? 0
			    : check_link_source(request, from, to);
	return error ? error : arrive(request, from, to, RENAME_KEEP);
}

static bool is_same_file(const struct found *a, const struct found *b)
{
	return b->exists && a->status.st_dev == b->status.st_dev &&
	       a->status.st_ino == b->status.st_ino;
}

int git_rename(struct call_request *request, struct found *from, struct found *to)
{
	if (!policy_of(request)->git_is_guarded || is_same_file(from, to))
		return 0;
	int result = git_check_removal(request, from);
	if (result >= 0 && (request->flags & RENAME_SWAP))
		result = git_check_removal(request, to);
	if (result >= 0 && (request->flags & RENAME_SWAP))
		result = arrive(request, to, from, request->flags);
	if (result >= 0)
		result = arrive(request, from, to, request->flags);
	if (result == GIT_SETTLED && unlinkat(from->parent, from->leaf, 0) < 0)
		return -errno;
	return result;
}
