/* The part of the survey that follows settings: hooks that were moved, includes and templates. */
#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "policy/git/hooks.h"
#include "policy/git/survey.h"
#include "policy/secret.h"
#include "policy/spelling.h"

/* None ranks as a glob, so that denyWriteExcept lifts none. */
struct rule *survey_add(struct git_survey *survey, enum rule_kind kind, const char *path)
{
	struct rule *rule = arena_push(survey->arena, survey->rules, survey->count);
	*rule = (struct rule){ .kind = kind,
			       .anchor = ANCHOR_ROOT,
			       .path = path + (path[0] == '/'),
			       .text = path,
			       .git_advice = kind == RULE_DENY_WRITE ? "" : NULL,
			       .origin = { .source = survey->origin, .built_in = true } };
	return rule;
}

static void note_error(struct git_survey *survey, const char *path, int error)
{
	if (!error || error == ENOENT || error == ENOTDIR || survey->error)
		return;
	survey->unreadable = path;
	survey->error = error;
}

struct strings survey_list(struct git_survey *survey, const char *folder, enum entry_type type)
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

struct git_settings survey_settings(struct git_survey *survey, const char *path)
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
void survey_deny_if_writable(struct git_survey *survey, const char *path)
{
	struct resolution where = resolve(survey, path);
	if (where.path && strcmp(where.path, "/dev/null") != 0 &&
	    !path_within(survey->policy->place.cwd, where.path) && is_within_reach(survey, &where))
		survey_add(survey, RULE_DENY_WRITE, where.crossing_count ? path : where.path);
}

/* A hook manager rewrites its folder at each install, so the user can name that to allow it. */
static void deny_unless_named(struct git_survey *survey, const char *path)
{
	size_t count = survey->count;
	const char *real = resolve(survey, path).path;
	if (real && !git_is_named_writable(survey->policy, real))
		survey_deny_if_writable(survey, path);
	if (survey->count > count)
		survey->rules[count].git_advice =
			arena_printf(survey->arena, ", or name %s in --allow-write", real);
}

/* A hook is often a symlink to a tracked script, which is then the code that git runs. */
void survey_protect_linked_hooks(struct git_survey *survey, const char *hooks)
{
	struct strings links = survey_list(survey, hooks, ENTRY_LINK);
	for (size_t i = 0; i < links.count; i++)
		survey_deny_if_writable(survey, links.items[i]);
}

/* A folder that holds the starting directory cannot be denied whole, so its hooks go by name. */
static void protect_hooks(struct git_survey *survey, const char *hooks)
{
	const char *real = resolve(survey, hooks).path;
	if (!real)
		return;
	struct strings names = text_split(survey->arena, GIT_HOOK_NAMES, " ");
	for (size_t i = 0; path_within(survey->policy->place.cwd, real) && i < names.count; i++) {
		struct rule *rule = survey_add(survey, RULE_DENY_WRITE, real);
		rule->pattern = names.items[i];
		rule->text = path_join(survey->arena, real, names.items[i]);
	}
	deny_unless_named(survey, hooks);
	survey_protect_linked_hooks(survey, hooks);
}

/* The script that a command line starts with, or that it hands to an interpreter. */
static void protect_script(struct git_survey *survey, const char *command, const char *tree)
{
	static const char interpreters[] =
		"sh bash dash zsh env exec node bun deno python* perl ruby";
	struct strings words = text_split(survey->arena, command, " \t\n'\"!;&|");
	for (size_t i = 0; i < words.count; i++) {
		const char *word = words.items[i];
		if (*word == '-' || strchr(word, '=') ||
		    words_match(interpreters, path_leaf(word), git_key_is))
			continue;
		const char *path = git_path(survey->arena, &survey->policy->place, tree, word);
		/* A bare name is looked up in PATH, unless an interpreter gets it. */
		if ((strchr(word, '/') || i) && !strpbrk(word, "$`%") &&
		    (resolve(survey, path).type == ENTRY_OTHER ||
		     (strchr(word, '/') && resolve(survey, path).type == ENTRY_MISSING)))
			deny_unless_named(survey, path);
		return;
	}
}

void survey_protect_settings(struct git_survey *survey, const struct git_settings *settings,
			     const char *tree)
{
	/* Git runs these in the course of ordinary commands. */
	static const char commands[] =
		"hook.*.command core.fsmonitor core.sshcommand core.askpass core.editor core.pager "
		"sequence.editor filter.*.clean filter.*.smudge filter.*.process diff.external "
		"diff.*.command diff.*.textconv merge.*.driver credential*.helper gpg*.program";
	for (size_t i = 0; i < settings->count; i++) {
		const struct git_setting *setting = &settings->items[i];
		const char *path =
			git_path(survey->arena, &survey->policy->place, tree, setting->value);
		if (path && words_match(commands, setting->key, git_key_is))
			protect_script(survey, setting->value, tree);
		if (git_key_is(setting->key, "core.hookspath"))
			protect_hooks(survey, path);
	}
}

static bool holds_secret(const struct git_survey *survey, const char *file)
{
	for (size_t i = 0; i < survey->user.count; i++) {
		const struct git_setting *setting = &survey->user.items[i];
		if (!strcmp(setting->file, file) &&
		    setting_is_secret(survey->arena, setting->key, setting->value))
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
	if (by_mode && !holds_secret(survey, file))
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

void survey_user(struct git_survey *survey, bool in_work_tree)
{
	const struct place *place = &survey->policy->place;
	for (size_t i = 0; i < survey->user.files.count; i++)
		survey_deny_if_writable(survey, survey->user.files.items[i]);
	for (size_t i = 0; i < survey->user.count; i++)
		if (git_key_is(survey->user.items[i].key, "core.hookspath") &&
		    survey->user.items[i].value)
			strings_add(survey->arena, &survey->guard->user_hooks,
				    survey->user.items[i].value);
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
