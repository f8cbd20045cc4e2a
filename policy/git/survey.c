/*
 * An earlier confined run may have written anything that is read here. So a pointer is enough to
 * add a denial, but a grant needs the repository's own word.
 */
#include "policy/git/survey.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "policy/git/content.h"
#include "policy/git/unasked.h"
#include "policy/spelling.h"

enum { DEPTH_LIMIT = 24 };

static const char *const runs_code[] = { "hooks", "config", "config.worktree", "commondir" };

/* None ranks as a glob, so that denyWriteExcept lifts none. */
static struct rule *survey_add(struct git_survey *survey, enum rule_kind kind, const char *path)
{
	struct rule *rule = arena_push(survey->arena, survey->rules, survey->count);
	*rule = *builtin_rule(survey->arena, kind, path, survey->origin);
	rule->path += path[0] == '/';
	return rule;
}

static void note_error(struct git_survey *survey, const char *path, int error)
{
	if (!error || error == ENOENT || error == ENOTDIR || survey->error)
		return;
	survey->unreadable = path;
	survey->error = error;
}

/* The real paths of a folder's entries of one type. */
static struct strings survey_list(struct git_survey *survey, const char *folder,
				  enum entry_type type)
{
	struct strings paths = { 0 };
	DIR *listing = opendir(folder);
	for (const struct dirent *entry; listing && (errno = 0, entry = readdir(listing));) {
		if (name_is_dots(entry->d_name))
			continue;
		const char *path = path_join(survey->arena, folder, entry->d_name);
		enum entry_type found = survey->policy->place.look(survey->arena, path).type;
		if (found == ENTRY_MISSING)
			note_error(survey, path, errno);
		if (found == type)
			strings_add(survey->arena, &paths, path);
	}
	note_error(survey, folder, errno);
	if (listing)
		closedir(listing);
	return paths;
}

static struct git_settings survey_settings(struct git_survey *survey, const char *path)
{
	struct git_settings settings = { 0 };
	note_error(survey, path,
		   git_settings_read(survey->arena, &survey->policy->place, path, &settings));
	return settings;
}

static bool is_writable(const struct git_survey *survey, const char *path)
{
	return policy_decide(survey->policy, OP_ALTER, path).allowed ||
	       (survey->granted && path_within(path, survey->granted));
}

/* Whether the command could write there, or could replace a symlink on the way. */
static bool is_within_reach(const struct git_survey *survey, const struct resolution *where)
{
	for (size_t i = 0; i < where->crossing_count; i++)
		if (is_writable(survey, where->crossings[i].link))
			return true;
	return is_writable(survey, where->path);
}

static struct resolution resolve(const struct git_survey *survey, const char *path)
{
	return path ? place_follow(survey->arena, &survey->policy->place, "/", path)
		    : (struct resolution){ 0 };
}

/* /dev/null is how a setting or a hook is turned off, and every program needs it. */
static void survey_deny_if_writable(struct git_survey *survey, const char *path)
{
	struct resolution where = resolve(survey, path);
	if (where.path && strcmp(where.path, "/dev/null") != 0 &&
	    !path_within(survey->policy->place.cwd, where.path) && is_within_reach(survey, &where))
		survey_add(survey, RULE_DENY_WRITE, where.crossing_count ? path : where.path);
}

/* A hook is often a symlink to a tracked script, which is then the code that git runs. */
static void survey_protect_linked_hooks(struct git_survey *survey, const char *hooks)
{
	struct strings links = survey_list(survey, hooks, ENTRY_LINK);
	for (size_t i = 0; i < links.count; i++)
		survey_deny_if_writable(survey, links.items[i]);
}

/* A folder that holds the starting directory cannot be denied whole, so its hooks go by name. */
static void protect_hooks(struct git_survey *survey, const char *hooks)
{
	static const char known[] = "pre-* post-* *-msg update p4-* proc-receive push-to-checkout "
				    "reference-transaction sendemail-validate";
	const char *real = resolve(survey, hooks).path;
	if (!real)
		return;
	struct strings names = text_split(survey->arena, known, " ");
	for (size_t i = 0; path_within(survey->policy->place.cwd, real) && i < names.count; i++) {
		struct rule *rule = survey_add(survey, RULE_DENY_WRITE, real);
		rule->pattern = names.items[i];
		rule->text = path_join(survey->arena, real, names.items[i]);
	}
	survey_deny_if_writable(survey, hooks);
	survey_protect_linked_hooks(survey, hooks);
}

/* Denies the hooks that these settings name for this work tree, and the files that hold them. */
static void survey_protect_settings(struct git_survey *survey, const struct git_settings *settings,
				    const char *tree)
{
	for (size_t i = 0; i < settings->count; i++) {
		const struct git_setting *setting = &settings->items[i];
		const char *path =
			git_path(survey->arena, &survey->policy->place, tree, setting->value);
		/* core.fsmonitor is a switch, a command to look up in PATH, or a script's path. */
		if (git_key_is(setting->key, "core.fsmonitor") && path &&
		    strchr(setting->value, '/'))
			survey_deny_if_writable(survey, path);
		if (git_key_is(setting->key, "core.hookspath"))
			protect_hooks(survey, path);
	}
}

static bool has_password(const char *address)
{
	const char *host = address ? strstr(address, "://") : NULL;
	return host && !strstr(address, "ssh://") &&
	       memchr(host, '@', strlen("://") + strcspn(host + strlen("://"), "/"));
}

static bool holds_secret(const struct git_settings *settings, const char *file)
{
	static const char keys[] = "*header *token *password *pass *secret *apikey";
	for (size_t i = 0; i < settings->count; i++) {
		const struct git_setting *setting = &settings->items[i];
		bool secret = has_password(setting->key) || has_password(setting->value) ||
			      words_match(keys, setting->key, git_key_is);
		if (secret && !strcmp(setting->file, file))
			return true;
	}
	return false;
}

/* Git stops if a file of settings is there and unreadable. Only the mode's own denial gives way. */
static void keep_readable(struct git_survey *survey, const char *file, bool warns)
{
	struct resolution where = resolve(survey, file);
	if (!where.path || where.type != ENTRY_OTHER)
		return;
	struct verdict verdict = policy_decide(survey->policy, OP_READ, where.path);
	if (verdict.allowed)
		return;
	bool by_mode = rule_is_from_mode(verdict.rule);
	if (by_mode && !holds_secret(&survey->user, file))
		survey_add(survey, RULE_ALLOW_READ, file);
	else if (warns)
		strings_add(survey->arena, &survey->warnings,
			    arena_printf(survey->arena,
					 "git will fail, because it cannot read %s, which %s; add "
					 "it to allowRead, or set GIT_CONFIG_GLOBAL=/dev/null",
					 file,
					 by_mode ? "seems to hold a secret" : "the policy hides"));
}

static const char *last_value(const struct git_settings *settings, const char *key,
			      const char *value)
{
	for (size_t i = 0; i < settings->count; i++)
		if (git_key_is(settings->items[i].key, key))
			value = settings->items[i].value;
	return value;
}

static const char *last_path(const struct git_survey *survey, const char *key, const char *fallback)
{
	const struct place *place = &survey->policy->place;
	return git_path(survey->arena, place, place->cwd, last_value(&survey->user, key, fallback));
}

static void keep_user_files_readable(struct git_survey *survey, bool in_work_tree)
{
	struct arena *arena = survey->arena;
	const struct place *place = &survey->policy->place;
	bool warns = in_work_tree && !getenv("GIT_CONFIG_GLOBAL");
	for (size_t i = 0; i < survey->user.files.count; i++)
		keep_readable(survey, survey->user.files.items[i], warns);
	keep_readable(survey,
		      last_path(survey, "core.excludesfile", git_user_file(arena, place, "ignore")),
		      false);
	keep_readable(
		survey,
		last_path(survey, "core.attributesfile", git_user_file(arena, place, "attributes")),
		false);
}

/* Protects the user's settings, and keeps them readable under workspace-only. */
static void survey_user(struct git_survey *survey, bool in_work_tree)
{
	const struct place *place = &survey->policy->place;
	for (size_t i = 0; i < survey->user.files.count; i++)
		survey_deny_if_writable(survey, survey->user.files.items[i]);
	if (!in_work_tree)
		survey_protect_settings(survey, &survey->user, place->cwd);
	const char *templates =
		git_path(survey->arena, place, place->cwd, getenv("GIT_TEMPLATE_DIR"));
	if (templates || (templates = last_path(survey, "init.templatedir", NULL)))
		survey->guard->templates = templates;
	survey_deny_if_writable(survey, survey->guard->templates);
	if (!strcmp(survey->origin, ORIGIN_WORKSPACE_ONLY))
		keep_user_files_readable(survey, in_work_tree);
}

static const char *join(const struct git_survey *survey, const char *folder, const char *name)
{
	return path_join(survey->arena, folder, name);
}

static enum entry_type type_of(const struct git_survey *survey, const char *folder,
			       const char *name)
{
	return survey->policy->place.look(survey->arena, join(survey, folder, name)).type;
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
	return resolve(survey, git_path(survey->arena, &survey->policy->place, folder, text)).path;
}

/* NULL for a config file that the policy leaves open. */
static struct rule *deny_entry(struct git_survey *survey, const char *path, const char *name)
{
	bool config = !strncmp(name, "config", strlen("config"));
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
	const char *value = last_value(settings, "core.worktree", NULL);
	return resolve(survey, git_path(survey->arena, &survey->policy->place, repository, value))
		.path;
}

static void note_remotes(struct git_survey *survey, const struct git_settings *settings)
{
	for (size_t i = 0; i < settings->count; i++)
		if (git_key_is(settings->items[i].key, "remote.*url"))
			strings_add(survey->arena, &survey->guard->remotes, settings->items[i].key);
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
	const char *found = resolve(survey, repository).path;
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
	const char *target = resolve(survey, git).path;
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

static struct bound_rule guard_rule(const struct git_survey *survey, const char *text, bool config)
{
	struct rule *source = builtin_rule(survey->arena, RULE_DENY_WRITE, "", survey->origin);
	source->text = text;
	source->is_git_config = config;
	return (struct bound_rule){
		.kind = RULE_DENY_WRITE, .role = ROLE_BUILTIN, .path = "/", .source = source
	};
}

bool git_survey(struct git_survey *survey, struct failure *failure)
{
	const struct place *place = &survey->policy->place;
	survey->origin = origin_of(survey->policy);
	survey->guard = arena_new(survey->arena, struct git_guard);
	survey->guard->templates = "/usr/share/git-core/templates";
	survey->guard->config_rule = guard_rule(survey, "git's config", true);
	survey->guard->code_rule = guard_rule(survey, "what makes git run code", false);
	if (!place->look)
		return true;
	survey->user = git_settings_of_user(survey->arena, place);
	note_remotes(survey, &survey->user);
	survey->guard->promisors = git_promisors(survey->arena, &survey->user);
	bool in_work_tree = protect_work_trees(survey);
	survey_user(survey, in_work_tree);
	/* With .git damaged, git would take a HEAD here for a repository, and obey ./config. */
	const char *head = join(survey, place->cwd, "HEAD");
	if (in_work_tree && type_of(survey, place->cwd, "HEAD") == ENTRY_MISSING)
		survey_add(survey, RULE_DENY_WRITE, head)->guard_replaces = true;
	return !survey->error ||
	       fail(failure, CODE_POLICY_IO_FAILED,
		    "%s: cannot read %s (%s), so what makes git run code cannot all be found; "
		    "make it readable",
		    survey->origin, survey->unreadable, strerror(survey->error));
}
