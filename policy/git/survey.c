/*
 * An earlier confined run may have written anything that is read here. So a pointer is enough to
 * add a denial, but a grant needs the repository's own word.
 */
#include "policy/git/survey.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "policy/git/content.h"
#include "policy/git/unasked.h"
#include "policy/indirect.h"
#include "policy/masks.h"
#include "policy/spelling.h"

enum { DEPTH_LIMIT = 24 };

static const char *const runs_code[] = { "hooks", "config", "config.worktree", "commondir" };

static const char *join(const struct git_survey *survey, const char *folder, const char *name)
{
	return path_join(survey->arena, folder, name);
}

static enum entry_type type_of(const struct git_survey *survey, const char *folder,
			       const char *name)
{
	return survey->policy->place.look(survey->arena, join(survey, folder, name)).type;
}

static const char *real(const struct git_survey *survey, const char *path)
{
	return path ? place_resolve(survey->arena, &survey->policy->place, path) : NULL;
}

static char *text_of(const struct git_survey *survey, const char *folder, const char *name)
{
	struct bytes content;
	git_read_file(survey->arena, join(survey, folder, name), &content);
	return arena_strdup(survey->arena, (const char *)content.data);
}

/* Where a one-line file in the folder points, or NULL. */
static const char *follow(const struct git_survey *survey, const char *folder, const char *name)
{
	char *text = text_of(survey, folder, name);
	text[strcspn(text, "\r\n")] = '\0';
	return real(survey, git_path(survey->arena, &survey->policy->place, folder, text));
}

/* NULL for a config file that the policy leaves open. */
static struct rule *deny_entry(struct git_survey *survey, const char *path, const char *name)
{
	bool config = text_starts_with(name, "config");
	if (config && survey->policy->ir->allow_git_config)
		return NULL;
	struct rule *rule = survey_add(survey, RULE_DENY_WRITE, path);
	rule->is_git_config = config;
	return rule;
}

static void deny_beneath(struct git_survey *survey, const char *folder, const char *wildcards,
			 const char *name)
{
	struct rule *rule = deny_entry(survey, folder, name);
	if (!rule)
		return;
	rule->pattern = join(survey, wildcards, name);
	rule->text = join(survey, folder, rule->pattern);
	rule->guard_replaces = true;
}

static void deny_code_beneath(struct git_survey *survey, const char *folder, const char *wildcards)
{
	for (size_t i = 0; i < COUNT_OF(runs_code); i++)
		deny_beneath(survey, folder, wildcards, runs_code[i]);
}

/* The work tree that a submodule's repository names, or NULL. */
static const char *named_tree(const struct git_survey *survey, const char *repository,
			      const struct git_settings *settings)
{
	const char *value = NULL;
	for (size_t i = 0; i < settings->count; i++)
		if (git_key_is(settings->items[i].key, "core.worktree"))
			value = settings->items[i].value;
	return real(survey, git_path(survey->arena, &survey->policy->place, repository, value));
}

static void note_remotes(struct git_survey *survey, const struct git_settings *settings)
{
	for (size_t i = 0; i < settings->count; i++) {
		const char *key = settings->items[i].key;
		if (git_key_is(key, "remote.*url"))
			strings_add(survey->arena, &survey->guard->remotes, key);
		if (git_key_is(key, "branch.*.remote"))
			strings_add(survey->arena, &survey->guard->upstreams, key);
	}
}

/* The first of its files is the repository's own, which has a rule or the guard already. */
static struct git_settings read_config(struct git_survey *survey, const char *repository,
				       const char *name)
{
	struct git_settings settings = survey_settings(survey, join(survey, repository, name));
	for (size_t i = 1; i < settings.files.count; i++)
		survey_deny_if_writable(survey, settings.files.items[i]);
	note_remotes(survey, &settings);
	git_note_sources(survey->arena, survey->guard, &settings);
	return settings;
}

/* A relative core.hooksPath means another folder in each work tree. `git_dir` is the tree's own. */
static void protect_tree(struct git_survey *survey, const struct git_settings *shared,
			 const char *git_dir, const char *tree)
{
	struct git_settings own = read_config(survey, git_dir, "config.worktree");
	survey_protect_settings(survey, &survey->user, tree);
	survey_protect_settings(survey, shared, tree);
	survey_protect_settings(survey, &own, tree);
}

/* The guard judges a new .git file, so that a worktree can be removed or moved. */
static void deny_pointer(struct git_survey *survey, const char *pointer)
{
	size_t count = survey->count;
	survey_deny_if_writable(survey, pointer);
	if (survey->count > count)
		survey->rules[count].guard_replaces = true;
}

static void protect_repository(struct git_survey *survey, const char *repository, int depth);

/*
 * A submodule's name may hold slashes, so its repository lies at any depth. "**" would also catch
 * its branch named "config", and serves only where there is no repository. One is known by its
 * config file, which the command cannot remove. Returns whether there is any.
 */
/* NOLINTNEXTLINE(misc-no-recursion): DEPTH_LIMIT bounds it */
static bool protect_modules(struct git_survey *survey, const char *folder, int depth)
{
	struct strings children = { 0 };
	if (depth < DEPTH_LIMIT)
		children = survey_list(survey, folder, ENTRY_FOLDER);
	bool found = false;
	for (size_t i = 0; i < children.count; i++) {
		bool is_repository = type_of(survey, children.items[i], "config") == ENTRY_OTHER;
		if (is_repository)
			protect_repository(survey, children.items[i], depth + 1);
		if (!is_repository || type_of(survey, children.items[i], "HEAD") == ENTRY_MISSING)
			found |= protect_modules(survey, children.items[i], depth + 1);
		found |= is_repository;
	}
	deny_code_beneath(survey, folder, found ? "*/*" : "**");
	if (found)
		deny_code_beneath(survey, folder, "*");
	return found;
}

/* NOLINTNEXTLINE(misc-no-recursion): DEPTH_LIMIT bounds it */
static void protect_worktrees(struct git_survey *survey, const char *folder,
			      const struct git_settings *shared, int depth)
{
	deny_code_beneath(survey, folder, "*");
	deny_beneath(survey, folder, "*", "gitdir");
	struct strings git_dirs = survey_list(survey, folder, ENTRY_FOLDER);
	for (size_t i = 0; i < git_dirs.count; i++) {
		const char *pointer = follow(survey, git_dirs.items[i], "gitdir");
		deny_pointer(survey, pointer);
		if (pointer)
			protect_tree(survey, shared, git_dirs.items[i],
				     path_folder(survey->arena, pointer));
		protect_modules(survey, join(survey, git_dirs.items[i], "modules"), depth + 1);
	}
}

/* A config that is a symlink leads to a file which the guard would not know by its name. */
static void deny_own_code(struct git_survey *survey, const char *repository)
{
	for (size_t i = 0; i < COUNT_OF(runs_code); i++) {
		struct rule *rule =
			deny_entry(survey, join(survey, repository, runs_code[i]), runs_code[i]);
		if (rule && rule->is_git_config)
			rule->guard_replaces =
				type_of(survey, repository, runs_code[i]) != ENTRY_LINK;
	}
	survey_protect_linked_hooks(survey, join(survey, repository, "hooks"));
}

/* NOLINTNEXTLINE(misc-no-recursion): DEPTH_LIMIT bounds it */
static void protect_repository(struct git_survey *survey, const char *repository, int depth)
{
	const char *found = real(survey, repository);
	if (found &&
	    git_was_found_at_launch(&(struct policy){ .git = survey->guard }, found, strlen(found)))
		return;
	strings_add(survey->arena, &survey->guard->repositories, found ? found : repository);
	deny_own_code(survey, repository);
	struct git_settings settings = read_config(survey, repository, "config");
	const char *tree = named_tree(survey, repository, &settings);
	if (tree && type_of(survey, tree, ".git") == ENTRY_OTHER)
		deny_pointer(survey, join(survey, tree, ".git"));
	if (!tree)
		tree = git_key_is(repository, "*/.git") ? path_folder(survey->arena, repository)
							: repository;
	protect_tree(survey, &settings, repository, tree);
	protect_modules(survey, join(survey, repository, "modules"), depth);
	protect_worktrees(survey, join(survey, repository, "worktrees"), &settings, depth);
}

/* `git_dir` must be the repository's own, since anyone can forge one that points both ways. */
static bool lists_worktree(const struct git_survey *survey, const char *repository,
			   const char *git_dir, const char *tree)
{
	const char *back = follow(survey, git_dir, "gitdir");
	const char *git_dirs = join(survey, repository, "worktrees");
	return back && !strcmp(back, join(survey, tree, ".git")) &&
	       !strcmp(path_folder(survey->arena, git_dir), git_dirs) &&
	       !path_within(tree, git_dirs);
}

/* Only a policy that lets the starting directory be written gets its repository too. */
static void grant(struct git_survey *survey, const char *repository)
{
	const struct policy *policy = survey->policy;
	if (type_of(survey, repository, "HEAD") == ENTRY_MISSING ||
	    type_of(survey, repository, "objects") == ENTRY_MISSING ||
	    !policy_decide(policy, OP_ALTER, policy->place.cwd).allowed)
		return;
	survey->granted = repository;
	survey_add(survey, RULE_ALLOW_WRITE, repository);
	/* Not against a denial that lies deeper than one which the starting directory is spared. */
	struct verdict read = policy_decide(policy, OP_READ, repository);
	if (!read.allowed &&
	    (rule_is_from_mode(read.rule) ||
	     (!read.rule->pattern && path_within(policy->place.cwd, read.rule->path))))
		survey_add(survey, RULE_ALLOW_READ, repository);
}

static void follow_git_file(struct git_survey *survey, const char *tree, bool nearest)
{
	survey_add(survey, RULE_DENY_WRITE, join(survey, tree, ".git"));
	const char *git_dir = git_pointer_target(survey->arena, &survey->policy->place, tree,
						 text_of(survey, tree, ".git"));
	if (!git_dir)
		return;
	const char *common = follow(survey, git_dir, "commondir");
	const char *repository = common ? common : git_dir;
	struct git_settings settings = survey_settings(survey, join(survey, repository, "config"));
	const char *named = named_tree(survey, repository, &settings);
	bool listed = common && lists_worktree(survey, common, git_dir, tree);
	bool names_it = !common && named && !strcmp(named, tree);
	if (nearest && (listed || names_it))
		grant(survey, repository);
	protect_repository(survey, repository, 0);
	if (!listed && !names_it)
		protect_tree(survey, &settings, git_dir, tree);
	if (!common)
		return;
	survey_add(survey, RULE_DENY_WRITE, join(survey, git_dir, "gitdir"));
	survey_add(survey, RULE_DENY_WRITE, join(survey, git_dir, "commondir"));
}

static void protect_work_tree(struct git_survey *survey, const char *tree, bool nearest)
{
	const char *git = join(survey, tree, ".git");
	const char *target = real(survey, git);
	if (target && survey->policy->place.look(survey->arena, target).type == ENTRY_FOLDER) {
		if (nearest && !strcmp(target, git) && strcmp(tree, survey->policy->place.cwd) != 0)
			grant(survey, git);
		protect_repository(survey, git, 0);
	} else {
		follow_git_file(survey, tree, nearest);
	}
}

/* Git looks no further than its file system, and cannot use a repository that is closed to it. */
static bool is_in_reach_of_git(const struct git_survey *survey, const char *tree)
{
	const char *cwd = survey->policy->place.cwd;
	const char *git = join(survey, tree, ".git");
	struct stat here, there;
	if (!strcmp(tree, cwd) || policy_decide(survey->policy, OP_ALTER, git).allowed)
		return true;
	return !stat(cwd, &here) && !stat(tree, &there) && here.st_dev == there.st_dev &&
	       (!access(git, R_OK) || (!stat(git, &there) && there.st_uid == here.st_uid));
}

/* Those further out count too, or a new repository here would hide their hooks from the next run. */
static bool protect_work_trees(struct git_survey *survey)
{
	bool found = false;
	for (const char *tree = survey->policy->place.cwd, *below = ""; strcmp(tree, below) != 0;
	     below = tree, tree = path_folder(survey->arena, tree)) {
		if (type_of(survey, tree, ".git") == ENTRY_MISSING ||
		    !is_in_reach_of_git(survey, tree))
			continue;
		protect_work_tree(survey, tree, !found);
		found = true;
	}
	return found;
}

/* A workspace mode implies the guard, and grants the starting directory under its own name. */
static const char *origin_of(const struct policy *policy)
{
	const char *origin = ORIGIN_GUARD_GIT;
	for (size_t i = 0; i < policy->rule_count; i++)
		if (rule_is_from_mode(&policy->rules[i]))
			origin = policy->rules[i].source->origin.source;
	return origin;
}

static struct bound_rule guard_rule(const struct git_survey *survey, enum git_rule kind,
				    bool is_users)
{
	static const char *const texts[] = { [GIT_RULE_CODE] = "what makes git run code",
					     [GIT_RULE_CONFIG] = "git's config",
					     [GIT_RULE_UNKNOWN] =
						     "an unknown file in git's folder" };
	static const char for_tests[] = "; if a test made this repository, have it work in "
					"$TMPDIR, or name its folder with "
					"--allow-git-fixtures";
	struct rule *source = arena_new(survey->arena, struct rule);
	*source = (struct rule){ .kind = RULE_DENY_WRITE,
				 .path = "",
				 .text = texts[kind],
				 .origin = { .source = survey->origin, .built_in = true },
				 .is_git_config = kind == GIT_RULE_CONFIG,
				 .is_git_unknown = kind == GIT_RULE_UNKNOWN,
				 .git_advice = is_users ? "" : for_tests };
	return (struct bound_rule){
		.kind = RULE_DENY_WRITE, .role = ROLE_BUILTIN, .path = "/", .source = source
	};
}

/* An earlier command may have made a symlink of the folder, and so have chosen another. */
static void note_fixtures(struct git_survey *survey, const char *entry)
{
	const struct policy *policy = survey->policy;
	const char *named = git_path(survey->arena, &policy->place, policy->place.cwd, entry);
	struct resolution where = named ? place_follow(survey->arena, &policy->place, "/", named)
					: (struct resolution){ 0 };
	const char *fault = where.path ? NULL : "names no folder";
	for (size_t i = 0; i < where.crossing_count; i++)
		if (policy_decide(policy, OP_ALTER, where.crossings[i].link).allowed)
			fault = "leads through a symlink that a command could have made";
	for (size_t i = 0; !fault && i < survey->guard->repositories.count; i++)
		if (paths_overlap(where.path, survey->guard->repositories.items[i]))
			fault = "overlaps the project's own repository";
	if (fault)
		strings_add(survey->arena, &survey->warnings,
			    arena_printf(survey->arena, "allowGitFixtures %s is left out: it %s",
					 entry, fault));
	else
		strings_add(survey->arena, &survey->guard->fixtures, where.path);
}

bool git_survey(struct git_survey *survey, struct failure *failure)
{
	const struct place *place = &survey->policy->place;
	survey->origin = origin_of(survey->policy);
	survey->guard = arena_new(survey->arena, struct git_guard);
	survey->guard->templates = "/usr/share/git-core/templates";
	survey->guard->notes = folder_of_notes(survey->arena, &survey->policy->place);
	survey->guard->approved_hooks = arena_new(survey->arena, const struct git_approval *);
	for (enum git_rule kind = 0; kind < GIT_RULES; kind++) {
		survey->guard->rules[false][kind] = guard_rule(survey, kind, false);
		survey->guard->rules[true][kind] = guard_rule(survey, kind, true);
	}
	if (!place->look)
		return true;
	survey->user = git_settings_of_user(survey->arena, place);
	note_remotes(survey, &survey->user);
	survey->guard->promisors = git_promisors(survey->arena, &survey->user);
	bool in_work_tree = protect_work_trees(survey);
	survey_user(survey, in_work_tree);
	for (size_t i = 0; i < survey->policy->ir->git_fixtures.count; i++)
		note_fixtures(survey, survey->policy->ir->git_fixtures.items[i]);
	/* With .git damaged, git would take a HEAD here for a repository, and obey ./config. */
	const char *const tops[] = { place->cwd, project_top(survey->arena, place) };
	for (size_t i = 0; in_work_tree && i < (strcmp(tops[0], tops[1]) ? 2U : 1U); i++)
		if (type_of(survey, tops[i], "HEAD") == ENTRY_MISSING)
			survey_add(survey, RULE_DENY_WRITE, join(survey, tops[i], "HEAD"))
				->guard_replaces = true;
	return !survey->error ||
	       fail(failure, CODE_POLICY_IO_FAILED,
		    "%s: cannot read %s (%s), so what makes git run code cannot all be found; "
		    "make it readable",
		    survey->origin, survey->unreadable, strerror(survey->error));
}
