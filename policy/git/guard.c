#include "policy/git/guard.h"

#include <errno.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "base/format.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/git/hooks.h"
#include "policy/git/layout.h"
#include "policy/git/settings.h"
#include "policy/matcher.h"

struct git_name {
	const char *name;
	enum git_part part;
};

/* The entries of a repository that are not ordinary. */
static const struct git_name git_entries[] = {
	{ "config", GIT_CONFIG },        { "config.worktree", GIT_CONFIG },
	{ "commondir", GIT_COMMONDIR },  { "hooks", GIT_FOLDER },
	{ "modules", GIT_FOLDER },       { "worktrees", GIT_FOLDER },
	{ "rebase-merge", GIT_FOLDER },  { "sequencer", GIT_FOLDER },
	{ "rebase-apply", GIT_FOLDER },  { "reftable", GIT_FOLDER },
	{ "remotes", GIT_FOLDER },       { "branches", GIT_FOLDER },
	{ "config.lock", GIT_LOCK },     { "config.worktree.lock", GIT_LOCK },
	{ "MERGE_RR", GIT_CONFLICTS },   { "MERGE_RR.lock", GIT_LOCK },
	{ "index", GIT_INDEX },          { "index.lock", GIT_LOCK },
	{ "index.lock.lock", GIT_LOCK }, { "index.stash.*", GIT_INDEX },
	{ "next-index-*", GIT_LOCK },    { "sharedindex.*", GIT_INDEX },
	{ "sharedindex_*", GIT_LOCK },   { NULL, GIT_ORDINARY },
};

/* What git obeys in those folders, most of it when it goes on with a rebase or the like. */
static const struct git_name inner_entries[] = {
	{ "rebase-merge/git-rebase-todo", GIT_TODO },
	{ "rebase-merge/git-rebase-todo.lock", GIT_LOCK },
	{ "rebase-merge/strategy", GIT_STRATEGY },
	{ "rebase-merge/strategy_opts", GIT_STRATEGY_OPTIONS },
	{ "rebase-merge/gpg_sign_opt", GIT_SIGN_OPTION },
	{ "rebase-apply/apply-opt", GIT_APPLY_OPTIONS },
	{ "rebase-apply/strategy", GIT_STRATEGY },
	{ "rebase-apply/strategy_opts", GIT_STRATEGY_OPTIONS },
	{ "rebase-apply/gpg_sign_opt", GIT_SIGN_OPTION },
	{ "sequencer/todo", GIT_TODO },
	{ "sequencer/opts", GIT_PICK_OPTIONS },
	{ "reftable/tables.list", GIT_TABLES },
	{ "reftable/tables.list.lock", GIT_LOCK },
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
	/* Every name of every change comes here, and most differ at once, in either case. */
	if ((*at ^ *name) & ~0x20)
		return false;
	size_t length = strcspn(name, "*");
	return !strncasecmp(at, name, length) && (name[length] || !at[length] || at[length] == '/');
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
	char path[GIT_LONGEST_PATH];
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

static bool is_named_git(struct folder folder)
{
	size_t suffix = strlen("/.git");
	return folder.length >= suffix &&
	       !strncasecmp(folder.path + folder.length - suffix, "/.git", suffix);
}

static bool is_repository(const struct policy *policy, struct folder folder)
{
	if (is_named_git(folder) || git_was_found_at_launch(policy, folder.path, folder.length))
		return true;
	for (size_t i = 0; i < COUNT_OF(marks); i++)
		if (holds(folder, marks[i][0]) && holds(folder, marks[i][1]))
			return true;
	return false;
}

bool git_is_repository(const struct policy *policy, const char *path, size_t length)
{
	return is_repository(policy, (struct folder){ path, length, false });
}

/* A bare repository may hold its work trees, under names that git does not use. */
size_t git_repository_around(const struct policy *policy, const char *path)
{
	for (size_t end = strlen(path); end; end--) {
		struct folder folder = { path, end, true };
		if (path[end] == '/' &&
		    (is_named_git(folder) ||
		     (git_layout_leads_to(path + end + 1) && is_repository(policy, folder))))
			return end;
	}
	return 0;
}

/* Git runs no sample, and every new repository gets a set. rsync first names each .NAME.xxxxxx. */
static bool is_sample(const char *name)
{
	const char *dot = strrchr(name, '.');
	return !strchr(name, '/') && dot &&
	       (!strcmp(dot, ".sample") || !strcmp(dot, GIT_REFUSED) ||
		(*name == '.' && strstr(name, ".sample.")));
}

/* `at` starts with this entry of a repository. */
static enum git_part part_within(const struct policy *policy, const struct git_name *entry,
				 const char *at)
{
	const char *rest = next_name(at);
	if (text_starts_with(entry->name, "config") && policy->ir->allow_git_config)
		return GIT_ORDINARY;
	if (!rest && text_starts_with(entry->name, "index.") && git_key_is(at, "*.lock"))
		return GIT_LOCK;
	if (!rest || entry->part != GIT_FOLDER)
		return rest ? GIT_ORDINARY : entry->part;
	if (starts_with(at, "hooks"))
		return is_sample(rest) ? GIT_ORDINARY : GIT_HOOK;
	if (starts_with(at, "remotes") || starts_with(at, "branches"))
		return GIT_HOOK;
	return next_name(rest) ? GIT_ORDINARY : look_up(inner_entries, at)->part;
}

struct walk {
	struct git_role role;
	/* How many names lie between modules or worktrees and the next one; -1 elsewhere. */
	int depth;
	size_t assumed; /* the length of a folder that is about to be a repository, or 0 */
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
	if (!entry->name || !(by_position || (folder.length && folder.length == walk->assumed) ||
			      is_repository(policy, folder) ||
			      (entry->part == GIT_COMMONDIR && holds(folder, "HEAD"))))
		return;
	walk->role.part = part_within(policy, entry, at);
	walk->role.repository = folder.length;
	if (next_name(at) && (starts_with(at, "modules") || starts_with(at, "worktrees"))) {
		walk->role.among_children = true;
		walk->depth = 0;
	}
}

struct git_role git_role_in(const struct policy *policy, const char *path, size_t repository)
{
	struct walk walk = { .depth = -1, .assumed = repository };
	for (const char *at = next_name(path); at && !walk.role.part; at = next_name(at)) {
		step(policy, &walk, (struct folder){ path, (size_t)(at - 1 - path), true });
		if (!strcasecmp(at, ".git"))
			walk.role.part = GIT_POINTER;
	}
	return walk.role;
}

bool git_guards(const struct policy *policy, const char *path)
{
	const char *temp = policy->place.private_temp;
	if (!policy->git_is_guarded || !path || (temp && path_within(path, temp)))
		return false;
	for (size_t i = 0; i < policy->git->fixtures.count; i++)
		if (path_within(path, policy->git->fixtures.items[i]))
			return false;
	return true;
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
	return !git_may_be_moved_hook(policy, path);
}

struct git_role git_role_of(const struct policy *policy, const char *path)
{
	if (!git_guards(policy, path))
		return (struct git_role){ 0 };
	struct git_role role = git_role_in(policy, path, 0);
	if (role.part || !git_may_be_moved_hook(policy, path))
		return role;
	struct arena arena = { 0 };
	const char *hooks = git_hooks_near(&arena, policy, path).folder;
	if (hooks && path_within(path, hooks))
		role = (struct git_role){ strcmp(path, hooks) != 0 ? GIT_HOOK : GIT_FOLDER,
					  .is_moved = true };
	arena_free(&arena);
	return role;
}

/* HEAD counts where it is the last of three, since only then are unknown files refused. */
bool git_completes_repository(const struct policy *policy, const char *path)
{
	const char *slash = git_guards(policy, path) ? strrchr(path, '/') : NULL;
	const char *partner = slash ? partner_of(slash + 1) : NULL;
	if (!partner)
		return false;
	struct folder surely = { path, (size_t)(slash - path), false }, maybe = surely;
	maybe.in_doubt = true;
	if (!is_repository(policy, surely))
		return holds(maybe, partner);
	return starts_with(slash + 1, "HEAD") && !holds(surely, "HEAD") && !is_named_git(surely) &&
	       !git_was_found_at_launch(policy, path, surely.length) &&
	       !git_role_of(policy, path).among_children;
}

bool git_is_unknown(const struct policy *policy, const char *path, size_t repository)
{
	const char *rest = path + repository + 1, *templates = policy->git->templates;
	if (git_layout_has(rest) ||
	    holds((struct folder){ templates, strlen(templates), false }, rest))
		return false;
	struct cursor cursor = cursor_at(NULL, policy->matcher, path);
	const struct bound_rule *allow = cursor.covering[RULE_ALLOW_WRITE];
	return !allow || allow->role != ROLE_POLICY || strlen(allow->path) <= repository;
}

/*
 * A bare repository costs a look at the disk on every write, so only the two nearest folders are
 * tried for one. Git has no file of settings or state that lies deeper.
 */
static bool is_unknown_to_git(const struct policy *policy, const char *path)
{
	size_t depth = 0;
	for (size_t end = strlen(path); end; end--) {
		struct folder folder = { path, end, false };
		if (path[end] != '/')
			continue;
		if (is_named_git(folder))
			return git_is_unknown(policy, path, end);
		if (!git_was_found_at_launch(policy, path, end) &&
		    !(depth++ < 2 && holds(folder, "HEAD") && is_repository(policy, folder)))
			continue;
		/* It may hold its own work trees. */
		bool may_hold_trees = !git_layout_leads_to(path + end + 1);
		for (size_t i = end + 1; may_hold_trees && path[i]; i++)
			if (path[i] == '/' && holds((struct folder){ path, i, false }, ".git"))
				return false;
		return git_is_unknown(policy, path, end);
	}
	return false;
}

bool git_is_users(const struct policy *policy, const char *path)
{
	for (size_t i = 0; i < policy->git->repositories.count; i++)
		if (path_within(path, policy->git->repositories.items[i]))
			return true;
	return false;
}

const struct bound_rule *git_rule(const struct policy *policy, enum git_rule kind, const char *path)
{
	return &policy->git->rules[git_is_users(policy, path)][kind];
}

static bool is_folder(const char *path)
{
	struct stat status;
	return !lstat(path, &status) && S_ISDIR(status.st_mode);
}

/*
 * A judged file cannot be written in place, where we would not see the content. Its name and mode
 * can change, and the supervisor judges whatever arrives under that name. A lock is written only
 * through the descriptor that made it. An unknown file can be removed, and the supervisor asks
 * about a write before it lets one be made.
 */
const struct bound_rule *git_denial(const struct policy *policy, enum operation operation,
				    const char *path)
{
	if (operation == OP_READ || operation == OP_LIST || operation == OP_CONNECT ||
	    !git_guards(policy, path))
		return NULL;
	enum git_part part =
		git_ignores(policy, path) ? GIT_ORDINARY : git_role_of(policy, path).part;
	/* Git takes even a socket for a mark. */
	if (part == GIT_HOOK || (operation == OP_BIND && partner_of(path_leaf(path))))
		return git_rule(policy, GIT_RULE_CODE, path);
	if (!part && operation == OP_WRITE && is_unknown_to_git(policy, path) && !is_folder(path))
		return git_rule(policy, GIT_RULE_UNKNOWN, path);
	if (operation == OP_ALTER || part < GIT_LOCK || is_folder(path))
		return NULL;
	return git_rule(policy, part == GIT_CONFIG ? GIT_RULE_CONFIG : GIT_RULE_CODE, path);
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
		policy_rebuild(arena, &guarded);
	return guarded;
}
