#include "policy/git/guard.h"

#include <errno.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "base/format.h"
#include "base/path.h"
#include "policy/matcher.h"

#ifdef _WIN32
#define lstat stat /* never reached: no Windows plan has a supervisor */
#endif

enum { LONGEST_PATH = 4096 };

const struct git_name git_entries[] = {
	{ "config", GIT_CONFIG },       { "config.worktree", GIT_CONFIG },
	{ "commondir", GIT_COMMONDIR }, { "hooks", GIT_FOLDER },
	{ "modules", GIT_FOLDER },      { "worktrees", GIT_FOLDER },
	{ "rebase-merge", GIT_FOLDER }, { "sequencer", GIT_FOLDER },
	{ "config.lock", GIT_LOCK },    { "config.worktree.lock", GIT_LOCK },
	{ NULL, GIT_ORDINARY },
};

/* What `git rebase --continue` and `git cherry-pick --continue` obey. */
static const struct git_name unfinished_work[] = {
	{ "rebase-merge/git-rebase-todo", GIT_TODO },
	{ "rebase-merge/git-rebase-todo.lock", GIT_LOCK },
	{ "rebase-merge/strategy", GIT_STRATEGY },
	{ "sequencer/todo", GIT_TODO },
	{ "sequencer/opts", GIT_PICK_OPTIONS },
	{ NULL, GIT_ORDINARY },
};

/*
 * Either pair makes a folder a repository. Git wants HEAD beside the first pair too, but not of a
 * folder that a commondir file names.
 */
static const char *const marks[][2] = { { "objects", "refs" }, { "commondir", "HEAD" } };

/* Whether the path's next name is this one. Some folders ignore case, so the guard always does. */
static bool starts_with(const char *at, const char *name)
{
	size_t length = strlen(name);
	return !strncasecmp(at, name, length) && (!at[length] || at[length] == '/');
}

static const struct git_name *look_up(const struct git_name *names, const char *at)
{
	while (names->name && !starts_with(at, names->name))
		names++;
	return names;
}

static const char *next_name(const char *at)
{
	const char *slash = strchr(at, '/');
	return slash ? slash + 1 : NULL;
}

/* The mark that would make a pair with this name, or NULL. */
static const char *partner_of(const char *at)
{
	for (size_t i = 0; i < COUNT_OF(marks); i++)
		for (size_t side = 0; side < 2; side++)
			if (starts_with(at, marks[i][side]))
				return marks[i][!side];
	return NULL;
}

/* A folder, as the start of a longer path. */
struct folder {
	const char *path;
	size_t length;
	bool in_doubt; /* what to answer if the disk will not say, whichever fails closed */
};

static bool holds(struct folder folder, const char *name)
{
	char path[LONGEST_PATH];
	struct stat status;
	if (format_into(path, sizeof(path), "%.*s/%s", (int)folder.length, folder.path, name) >=
	    sizeof(path))
		return folder.in_doubt;
	return !lstat(path, &status) || (errno != ENOENT && errno != ENOTDIR && folder.in_doubt);
}

bool git_was_found_at_launch(const struct policy *policy, const char *repository, size_t length)
{
	const struct strings *found = &policy->git->repositories;
	for (size_t i = 0; i < found->count; i++)
		if (!strncasecmp(found->items[i], repository, length) && !found->items[i][length])
			return true;
	return false;
}

static bool is_repository(const struct policy *policy, struct folder folder)
{
	size_t suffix = strlen("/.git");
	if ((folder.length >= suffix &&
	     !strncasecmp(folder.path + folder.length - suffix, "/.git", suffix)) ||
	    git_was_found_at_launch(policy, folder.path, folder.length))
		return true;
	for (size_t i = 0; i < COUNT_OF(marks); i++)
		if (holds(folder, marks[i][0]) && holds(folder, marks[i][1]))
			return true;
	return false;
}

/* Git runs no sample, and every new repository gets a set. rsync first names each .NAME.xxxxxx. */
static bool is_sample(const char *name)
{
	const char *dot = strrchr(name, '.');
	return !strchr(name, '/') && dot &&
	       (!strcmp(dot, ".sample") || (*name == '.' && strstr(name, ".sample.")));
}

/* `at` starts with this entry of a repository. */
static enum git_part part_within(const struct policy *policy, const struct git_name *entry,
				 const char *at)
{
	const char *rest = next_name(at);
	if ((entry->part == GIT_CONFIG || entry->part == GIT_LOCK) && policy->ir->allow_git_config)
		return GIT_ORDINARY;
	if (!rest || entry->part != GIT_FOLDER)
		return rest ? GIT_ORDINARY : entry->part;
	if (starts_with(at, "hooks"))
		return is_sample(rest) ? GIT_ORDINARY : GIT_HOOK;
	return next_name(rest) ? GIT_ORDINARY : look_up(unfinished_work, at)->part;
}

struct walk {
	struct git_role role;
	/* How many names lie between modules or worktrees and the next one; -1 elsewhere. */
	int depth;
};

/*
 * A submodule's name may hold slashes, so any folder beneath modules may be a repository. Those
 * beneath refs and logs are named after branches, and count only if they have the marks.
 */
static void step(const struct policy *policy, struct walk *walk, struct folder folder)
{
	const char *at = folder.path + folder.length + 1;
	const struct git_name *entry = look_up(git_entries, at);
	bool by_position = walk->depth > 0;
	if (by_position && (starts_with(at, "refs") || starts_with(at, "logs")))
		walk->depth = -1;
	walk->depth += walk->depth >= 0;
	if (!entry->name || !(by_position || is_repository(policy, folder) ||
			      (entry->part == GIT_COMMONDIR && holds(folder, "HEAD"))))
		return;
	walk->role.part = part_within(policy, entry, at);
	walk->role.repository = folder.length;
	if (next_name(at) && (starts_with(at, "modules") || starts_with(at, "worktrees"))) {
		walk->role.among_children = true;
		walk->depth = 0;
	}
}

static struct walk walk_path(const struct policy *policy, const char *path, bool in_doubt)
{
	struct walk walk = { .depth = -1 };
	for (const char *at = next_name(path); at && !walk.role.part; at = next_name(at)) {
		step(policy, &walk, (struct folder){ path, (size_t)(at - 1 - path), in_doubt });
		if (!strcasecmp(at, ".git"))
			walk.role.part = GIT_POINTER;
	}
	return walk;
}

bool git_guards(const struct policy *policy, const char *path)
{
	const char *temp = policy->place.private_temp;
	return policy->git_is_guarded && path && !(temp && path_within(path, temp));
}

bool git_ignores(const struct policy *policy, const char *path)
{
	if (!git_guards(policy, path))
		return true;
	for (const char *at = next_name(path); at; at = next_name(at)) {
		enum git_part part = look_up(git_entries, at)->part;
		if (next_name(at) ? part == GIT_FOLDER
				  : part || partner_of(at) || starts_with(at, ".git"))
			return false;
	}
	return true;
}

struct git_role git_role_of(const struct policy *policy, const char *path)
{
	return git_guards(policy, path) ? walk_path(policy, path, true).role
					: (struct git_role){ 0 };
}

bool git_completes_repository(const struct policy *policy, const char *path)
{
	const char *slash = git_guards(policy, path) ? strrchr(path, '/') : NULL;
	const char *partner = slash ? partner_of(slash + 1) : NULL;
	if (!partner)
		return false;
	size_t length = (size_t)(slash - path);
	return !is_repository(policy, (struct folder){ path, length, false }) &&
	       holds((struct folder){ path, length, true }, partner);
}

static bool is_folder(const char *path)
{
	struct stat status;
	return !lstat(path, &status) && S_ISDIR(status.st_mode);
}

/*
 * A judged file cannot be written in place, where we would not see the content. Its name and mode
 * can change, and the supervisor judges whatever arrives under that name. A lock is written only
 * through the descriptor that made it.
 */
const struct bound_rule *git_denial(const struct policy *policy, enum operation operation,
				    const char *path)
{
	if (operation == OP_READ || operation == OP_CONNECT || git_ignores(policy, path))
		return NULL;
	const struct git_guard *guard = policy->git;
	enum git_part part = git_role_of(policy, path).part;
	/* Git takes even a socket for a mark. */
	if (part == GIT_HOOK || (operation == OP_BIND && partner_of(path_leaf(path))))
		return &guard->code_rule;
	if (operation == OP_ALTER || part < GIT_LOCK || is_folder(path))
		return NULL;
	return part == GIT_CONFIG ? &guard->config_rule : &guard->code_rule;
}

struct policy policy_with_git_guard(struct arena *arena, const struct policy *policy)
{
	struct policy guarded = *policy;
	if (!policy->git)
		return guarded;
	guarded.git_is_guarded = true;
	guarded.rules = NULL;
	guarded.rule_count = 0;
	for (size_t i = 0; i < policy->rule_count; i++)
		if (!policy->rules[i].source->guard_replaces || policy->rules[i].role == ROLE_LINK)
			*arena_push(arena, guarded.rules, guarded.rule_count) = policy->rules[i];
	if (guarded.rule_count < policy->rule_count)
		guarded.matcher = matcher_build(arena, guarded.rules, guarded.rule_count,
						policy->place.fold_case);
	return guarded;
}
