/*
 * An earlier confined run may have written anything that is read here. So a pointer is enough to
 * add a denial, but a grant needs the repository's own word.
 */
#include "policy/workspace.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "policy/place.h"

#ifndef O_CLOEXEC
#define O_CLOEXEC 0
#endif

enum { FILE_LIMIT = 1 << 20, DEPTH_LIMIT = 24 };

static const char *const runs_code[] = { "hooks", "config", "config.worktree", "commondir" };

struct survey {
	struct arena *arena;
	const struct place *place;
	const char *origin;
	struct rule *rules;
	size_t count;
};

static const char *join(const struct survey *survey, const char *folder, const char *name)
{
	return path_join(survey->arena, folder, name);
}

static enum entry_type type_of(const struct survey *survey, const char *folder, const char *name)
{
	return survey->place->look(survey->arena, join(survey, folder, name)).type;
}

static bool lies_beneath(const char *path, const char *folder)
{
	return path_within(path, folder) && strcmp(path, folder) != 0;
}

/* None ranks as a glob, so that denyWriteExcept lifts none. */
static void add_rule(struct survey *survey, enum rule_kind kind, const char *path,
		     const char *pattern)
{
	*arena_push(survey->arena, survey->rules, survey->count) = (struct rule){
		.kind = kind,
		.anchor = ANCHOR_ROOT,
		.path = path + (path[0] == '/'),
		.pattern = pattern,
		.text = pattern ? join(survey, path, pattern) : path,
		.origin = { .source = survey->origin, .built_in = true },
	};
}

/* Empty unless it is a regular file: a planted FIFO must not hang the launch. */
static char *read_text(const struct survey *survey, const char *path)
{
	struct stat status;
	bool regular = stat(path, &status) == 0 && S_ISREG(status.st_mode);
	size_t size = !regular ? 0 : status.st_size < FILE_LIMIT ? status.st_size : FILE_LIMIT;
	char *text = arena_alloc(survey->arena, size + 1, 1);
	int fd = size ? open(path, O_RDONLY | O_CLOEXEC) : -1;
	if (fd < 0)
		return text;
	if (read(fd, text, size) < 0)
		text[0] = '\0';
	close(fd);
	return text;
}

static struct strings list_entries(const struct survey *survey, const char *folder,
				   enum entry_type type)
{
	struct strings paths = { 0 };
	DIR *listing = opendir(folder);
	if (!listing)
		return paths;
	for (const struct dirent *entry; (entry = readdir(listing));) {
		const char *name = entry->d_name;
		if (!name_is_dots(name) && type_of(survey, folder, name) == type)
			strings_add(survey->arena, &paths, join(survey, folder, name));
	}
	closedir(listing);
	return paths;
}

/* The real location of a path that git would read relative to `base`, or NULL. */
static const char *locate(const struct survey *survey, const char *base, const char *path)
{
	if (!*path)
		return NULL;
	if (!strncmp(path, "~/", 2) && survey->place->home)
		path = join(survey, survey->place->home, path + 2);
	else if (!place_is_absolute(survey->place, path))
		path = join(survey, base, path);
	return place_resolve(survey->arena, survey->place, path);
}

/* Where a one-line file in the folder points, or NULL. */
static const char *follow(const struct survey *survey, const char *folder, const char *name,
			  const char *prefix)
{
	char *text = read_text(survey, join(survey, folder, name));
	text[strcspn(text, "\r\n")] = '\0';
	if (strncmp(text, prefix, strlen(prefix)) != 0)
		return NULL;
	return locate(survey, folder, text + strlen(prefix));
}

/* A git configuration value, less its quotes, escapes, comment and outer blanks. */
static const char *unquote(const struct survey *survey, const char *at)
{
	char *value = arena_alloc(survey->arena, strcspn(at, "\r\n") + 1, 1);
	size_t length = 0, kept = 0;
	bool quoted = false;
	for (at += strspn(at, " \t"); !strchr(quoted ? "\r\n" : "\r\n#;", *at); at++) {
		if (*at == '"') {
			quoted = !quoted;
			continue;
		}
		at += at[0] == '\\' && (at[1] == '"' || at[1] == '\\');
		value[length++] = *at;
		if (quoted || !strchr(" \t", *at))
			kept = length;
	}
	value[kept] = '\0';
	return value;
}

/* The paths that a key holds, in every section whose header starts with `section`. */
static struct strings config_paths(const struct survey *survey, const char *config,
				   const char *section, const char *key, const char *base)
{
	struct strings paths = { 0 };
	bool inside = false;
	for (const char *at = config; *(at += strspn(at, " \t\r\n")); at += strcspn(at, "\n")) {
		if (*at == '[')
			inside = !strncasecmp(at + 1, section, strlen(section));
		if (!inside || strncasecmp(at, key, strlen(key)) != 0)
			continue;
		at += strlen(key);
		at += strspn(at, " \t");
		const char *path =
			*at == '=' ? locate(survey, base, unquote(survey, at + 1)) : NULL;
		if (path)
			strings_add(survey->arena, &paths, path);
	}
	return paths;
}

/* Others are not writable through the mode, and may be as vital as /dev/null. */
static void deny_if_in_workspace(struct survey *survey, const char *path)
{
	if (path && lies_beneath(path, survey->place->cwd))
		add_rule(survey, RULE_DENY_WRITE, path, NULL);
}

/* A hook is often a symlink to a tracked script, which is then the code that git runs. */
static void protect_linked_hooks(struct survey *survey, const char *hooks)
{
	struct strings links = list_entries(survey, hooks, ENTRY_LINK);
	for (size_t i = 0; i < links.count; i++) {
		const char *script = place_resolve(survey->arena, survey->place, links.items[i]);
		if (script && lies_beneath(script, survey->place->cwd))
			add_rule(survey, RULE_DENY_WRITE, links.items[i], NULL);
	}
}

/* The configuration can move the hooks, include other files, and name a submodule's work tree. */
static void protect_configured(struct survey *survey, const char *repository)
{
	const char *config = read_text(survey, join(survey, repository, "config"));
	const char *tree = survey->place->cwd;
	struct strings trees = config_paths(survey, config, "core", "worktree", repository);
	if (trees.count) {
		tree = trees.items[trees.count - 1];
		if (type_of(survey, tree, ".git") != ENTRY_FOLDER)
			deny_if_in_workspace(survey, join(survey, tree, ".git"));
	}
	struct strings hooks = config_paths(survey, config, "core", "hooksPath", tree);
	for (size_t i = 0; i < hooks.count; i++) {
		deny_if_in_workspace(survey, hooks.items[i]);
		protect_linked_hooks(survey, hooks.items[i]);
	}
	struct strings included = config_paths(survey, config, "include", "path", repository);
	for (size_t i = 0; i < included.count; i++)
		deny_if_in_workspace(survey, included.items[i]);
}

static void deny_code_beneath(struct survey *survey, const char *folder, const char *wildcards)
{
	for (size_t i = 0; i < COUNT_OF(runs_code); i++)
		add_rule(survey, RULE_DENY_WRITE, folder, join(survey, wildcards, runs_code[i]));
}

static void protect_repository(struct survey *survey, const char *repository, int depth);

/*
 * A submodule's name may hold slashes, so its repository lies at any depth. "**" would also catch
 * its branch named "config", and serves only where there is no repository. One is known by its
 * config file, which the command can neither plant nor remove. Returns whether there is any.
 */
/* NOLINTNEXTLINE(misc-no-recursion): DEPTH_LIMIT bounds it */
static bool protect_modules(struct survey *survey, const char *folder, int depth)
{
	struct strings children = { 0 };
	if (depth < DEPTH_LIMIT)
		children = list_entries(survey, folder, ENTRY_FOLDER);
	bool found = false;
	for (size_t i = 0; i < children.count; i++) {
		bool is_repository = type_of(survey, children.items[i], "config") == ENTRY_OTHER;
		if (is_repository)
			protect_repository(survey, children.items[i], depth + 1);
		found |= is_repository || protect_modules(survey, children.items[i], depth + 1);
	}
	deny_code_beneath(survey, folder, found ? "*/*" : "**");
	if (found)
		deny_code_beneath(survey, folder, "*");
	return found;
}

/* NOLINTNEXTLINE(misc-no-recursion): DEPTH_LIMIT bounds it */
static void protect_worktrees(struct survey *survey, const char *folder, int depth)
{
	deny_code_beneath(survey, folder, "*");
	add_rule(survey, RULE_DENY_WRITE, folder, "*/gitdir");
	struct strings worktrees = list_entries(survey, folder, ENTRY_FOLDER);
	for (size_t i = 0; i < worktrees.count; i++) {
		deny_if_in_workspace(survey, follow(survey, worktrees.items[i], "gitdir", ""));
		protect_modules(survey, join(survey, worktrees.items[i], "modules"), depth + 1);
	}
}

/* NOLINTNEXTLINE(misc-no-recursion): DEPTH_LIMIT bounds it */
static void protect_repository(struct survey *survey, const char *repository, int depth)
{
	for (size_t i = 0; i < COUNT_OF(runs_code); i++)
		add_rule(survey, RULE_DENY_WRITE, join(survey, repository, runs_code[i]), NULL);
	protect_linked_hooks(survey, join(survey, repository, "hooks"));
	protect_configured(survey, repository);
	protect_modules(survey, join(survey, repository, "modules"), depth);
	protect_worktrees(survey, join(survey, repository, "worktrees"), depth);
}

/* The record must be the repository's own: anyone can forge one that points both ways. */
static bool lists_worktree(const struct survey *survey, const char *repository, const char *record)
{
	const char *back = follow(survey, record, "gitdir", "");
	const char *records = join(survey, repository, "worktrees");
	return back && !strcmp(back, join(survey, survey->place->cwd, ".git")) &&
	       lies_beneath(record, records) && !strchr(record + strlen(records) + 1, '/') &&
	       !lies_beneath(survey->place->cwd, records);
}

/* A submodule's repository names its work tree in its configuration. */
static bool names_worktree(const struct survey *survey, const char *repository)
{
	const char *config = read_text(survey, join(survey, repository, "config"));
	struct strings trees = config_paths(survey, config, "core", "worktree", repository);
	return trees.count && !strcmp(trees.items[trees.count - 1], survey->place->cwd);
}

static void follow_git_file(struct survey *survey)
{
	const char *cwd = survey->place->cwd;
	add_rule(survey, RULE_DENY_WRITE, join(survey, cwd, ".git"), NULL);
	const char *named = follow(survey, cwd, ".git", "gitdir: ");
	if (!named)
		return;
	const char *common = follow(survey, named, "commondir", "");
	const char *repository = common ? common : named;
	protect_repository(survey, repository, 0);

	bool points_back =
		common ? lists_worktree(survey, common, named) : names_worktree(survey, named);
	if (points_back && type_of(survey, repository, "HEAD") != ENTRY_MISSING &&
	    type_of(survey, repository, "objects") != ENTRY_MISSING) {
		add_rule(survey, RULE_ALLOW_WRITE, repository, NULL);
		add_rule(survey, RULE_ALLOW_READ, repository, NULL);
	}
}

void workspace_rules(struct arena *arena, const struct place *place, const char *origin, struct rule **rules,
		     size_t *count)
{
	struct survey survey = { .arena = arena, .place = place, .origin = origin, .rules = *rules, .count = *count };
	enum entry_type type = place->look ? type_of(&survey, place->cwd, ".git") : ENTRY_MISSING;
	if (type == ENTRY_MISSING)
		return;
	const char *git = join(&survey, place->cwd, ".git");
	const char *real = type == ENTRY_LINK ? place_resolve(arena, place, git) : git;
	if (type == ENTRY_LINK && real)
		type = place->look(arena, real).type;

	if (type == ENTRY_FOLDER)
		protect_repository(&survey, git, 0);
	else
		follow_git_file(&survey);
	/* With .git damaged, git would take a HEAD here for a repository, and obey ./config. */
	if (type_of(&survey, place->cwd, "HEAD") == ENTRY_MISSING)
		add_rule(&survey, RULE_DENY_WRITE, join(&survey, place->cwd, "HEAD"), NULL);
	*rules = survey.rules;
	*count = survey.count;
}
