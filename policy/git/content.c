#include "policy/git/content.h"

#include <dirent.h>
#include <errno.h>
#include <string.h>

#include "base/text.h"
#include "policy/git/hooks.h"
#include "policy/git/staged.h"
#include "policy/own_temp.h"
#include "policy/spelling.h"

static const char pointer_prefix[] = "gitdir: ";

struct rule *git_refuse(struct arena *arena, struct git_judgement *judgement,
			const struct bound_rule *rule, const char *what)
{
	struct rule *source = arena_new(arena, struct rule);
	struct bound_rule *cited = arena_push(arena, judgement->denials, judgement->denial_count);
	*source = *rule->source;
	source->text = what;
	*cited = *rule;
	cited->source = source;
	return source;
}

static const char *without_line_ends(struct arena *arena, const char *text)
{
	size_t length = strlen(text);
	while (length && strchr("\r\n", text[length - 1]))
		length--;
	return arena_strndup(arena, text, length);
}

const char *git_pointer_target(struct arena *arena, const struct place *place, const char *folder,
			       const char *text)
{
	if (!text_starts_with(text, pointer_prefix))
		return NULL;
	const char *named = without_line_ends(arena, text + strlen(pointer_prefix));
	return place_follow(arena, place, place_is_absolute(place, named) ? "/" : folder, named)
		.path;
}

const char *git_folder_of(struct arena *arena, const struct place *place, const char *tree)
{
	const char *git = path_join(arena, tree, ".git");
	enum entry_type type = place->look(arena, git).type;
	struct bytes text;
	if (type != ENTRY_OTHER)
		return type == ENTRY_MISSING ? NULL : git;
	git_read_file(arena, git, &text);
	return git_pointer_target(arena, place, tree, (const char *)text.data);
}

const char *git_common_folder(struct arena *arena, const struct place *place, const char *git_dir)
{
	struct bytes text;
	git_read_file(arena, path_join(arena, git_dir, "commondir"), &text);
	const char *named =
		git_path(arena, place, git_dir, without_line_ends(arena, (const char *)text.data));
	const char *common = named ? place_follow(arena, place, "/", named).path : NULL;
	return common ? common : git_dir;
}

/* No symlink can be made along such a path, so it leads to a guarded place wherever it is moved. */
static bool names_child_of_ancestor(const char *named)
{
	while (text_starts_with(named, "../"))
		named += strlen("../");
	return text_starts_with(named, ".git/modules/") && !strstr(named, "..");
}

/* The pointer is being written, so such an entry is the command's own, and both go with it. */
static bool share_temp_entry(struct arena *arena, const struct policy *policy, const char *pointer,
			     const char *target)
{
	struct strings folders = own_temp_folders(arena, policy);
	for (size_t i = 0; policy->ir->allow_own_temp_files && i < folders.count; i++) {
		const char *entry = own_temp_entry(arena, folders.items[i], pointer);
		if (entry && path_within(target, entry) && own_temp_is_open(policy, entry))
			return true;
	}
	return false;
}

static struct bytes template_of(struct arena *arena, const struct policy *policy, const char *path,
				struct git_role role)
{
	struct bytes content = { 0 };
	struct git_hooks hooks =
		role.is_moved ? git_hooks_near(arena, policy, path) : (struct git_hooks){ 0 };
	if (hooks.original && path_within(path, hooks.folder))
		git_read_file(
			arena,
			arena_printf(arena, "%s%s", hooks.original, path + strlen(hooks.folder)),
			&content);
	else if (!role.is_moved && (role.part == GIT_HOOK || role.part == GIT_CONFIG))
		git_read_file(arena,
			      path_join(arena, policy->git->templates, path + role.repository + 1),
			      &content);
	return content;
}

static bool is_copy(struct bytes original, struct bytes content)
{
	return original.size && original.size == content.size &&
	       !memcmp(original.data, content.data, content.size);
}

/* Whether a command could have made this config file or hook. */
static bool could_be_new(struct arena *arena, const struct policy *policy, const char *path)
{
	struct git_change change = { .path = path, .role = git_role_of(policy, path) };
	if (!change.role.part || policy->place.look(arena, path).type == ENTRY_MISSING)
		return true;
	change.before = template_of(arena, policy, path, change.role);
	if (policy->place.look(arena, path).type != ENTRY_OTHER ||
	    git_read_file(arena, path, &change.after))
		return false;
	return change.role.part == GIT_CONFIG
		       ? !git_judge_config(arena, policy, &change).denial_count
		       : is_copy(change.before, change.after);
}

static bool holds_no_code(struct arena *arena, const struct policy *policy, const char *repository)
{
	const char *hooks = path_join(arena, repository, "hooks");
	DIR *listing = opendir(hooks);
	bool harmless =
		(listing || errno == ENOENT) &&
		policy->place.look(arena, hooks).type != ENTRY_LINK &&
		could_be_new(arena, policy, path_join(arena, repository, "config")) &&
		could_be_new(arena, policy, path_join(arena, repository, "config.worktree"));
	for (const struct dirent *entry; harmless && listing && (entry = readdir(listing));)
		harmless = name_is_dots(entry->d_name) ||
			   could_be_new(arena, policy, path_join(arena, hooks, entry->d_name));
	if (listing)
		closedir(listing);
	return harmless;
}

/*
 * Git checks out no folder named .git, so such a one is the user's own or has been judged. A bare
 * repository may have come with the project's files, and is judged when something leads to it.
 */
static bool is_trusted(struct arena *arena, const struct policy *policy, const char *git_dir)
{
	const char *const folders[] = { git_dir,
					git_common_folder(arena, &policy->place, git_dir) };
	for (size_t i = 0; i < COUNT_OF(folders); i++) {
		bool is_users = strstr(path_join(arena, folders[i], "x"), "/.git/") ||
				git_is_users(policy, folders[i]);
		if (!git_guards(policy, folders[i]) ||
		    !(is_users || holds_no_code(arena, policy, folders[i])))
			return false;
	}
	return true;
}

static bool may_be_pointed_at(struct arena *arena, const struct policy *policy, const char *pointer,
			      const char *target)
{
	return git_guards(policy, target) && !strpbrk(target, "\r\n") &&
	       (policy_decide(policy, OP_ALTER, target).allowed ||
		share_temp_entry(arena, policy, pointer, target)) &&
	       is_trusted(arena, policy, target);
}

/* A new worktree's folder gets its commondir last, so its repository is known by its place. */
static bool brings_hooks(struct arena *arena, const struct policy *policy,
			 const struct git_change *change, const char *target)
{
	const char *tree = path_folder(arena, change->path);
	const char *now = change->before.size
				  ? git_pointer_target(arena, &policy->place, tree,
						       (const char *)change->before.data)
				  : NULL;
	const char *parent = path_folder(arena, target);
	return !(now && !strcmp(now, target)) &&
	       (git_hooks_lie_ready(arena, policy, tree, target) ||
		(git_key_is(parent, "*/worktrees") &&
		 git_hooks_lie_ready(arena, policy, tree, path_folder(arena, parent))));
}

/* Only in worktrees does "../.." lead where it did when the pointer to this folder was judged. */
static const char *judge_commondir(struct arena *arena, const struct policy *policy,
				   const struct git_change *change, const char *line)
{
	const char *parent = path_folder(arena, path_folder(arena, change->path));
	if (*line && (strcmp(line, "../..") != 0 || !git_key_is(parent, "*/worktrees")))
		return "a commondir other than a worktree's ../..";
	return !*line || is_trusted(arena, policy, path_folder(arena, parent))
		       ? NULL
		       : "a commondir that names an unguarded repository";
}

/* Any other relative path would lead elsewhere once its folder moved, so it is spelled in full. */
static const char *judge_pointer(struct arena *arena, const struct policy *policy,
				 const struct git_change *change, struct git_judgement *judgement)
{
	const char *text = (const char *)change->after.data;
	if (!text_starts_with(text, pointer_prefix))
		return NULL;
	const char *target =
		git_pointer_target(arena, &policy->place, path_folder(arena, change->path), text);
	if (!target || !may_be_pointed_at(arena, policy, change->path, target))
		return "a .git file that names an unguarded repository";
	if (brings_hooks(arena, policy, change, target))
		return "a .git file beside hooks that were made beforehand";
	if (names_child_of_ancestor(text + strlen(pointer_prefix)))
		return NULL;
	text = arena_printf(arena, "%s%s\n", pointer_prefix, target);
	judgement->content = (struct bytes){ (const unsigned char *)text, strlen(text) };
	/* Nothing on the way to a repository that was found at launch can be replaced. */
	if (!git_is_users(policy, target))
		strings_add(arena, &judgement->relies_on, arena_printf(arena, "%s/", target));
	return NULL;
}

/* No other command of a to-do list starts as "exec" or its short form "x" does. */
static bool has_exec_line(const char *text)
{
	for (; *(text += strspn(text, " \t\r\n")); text += strcspn(text, "\n"))
		if (*text == 'x' || text_starts_with(text, "exec"))
			return true;
	return false;
}

/* For any other, git runs the program git-merge-NAME. */
static bool is_built_in_strategy(const char *name)
{
	return name && (!*name || words_match("ort recursive resolve octopus ours subtree", name,
					      text_equals));
}

/* The resolve strategy hands each word to read-tree, whose --index-output writes where it says. */
static bool are_merge_options(struct arena *arena, const char *text)
{
	static const char known[] = "ours theirs patience histogram diff-algorithm=* ignore-* "
				    "renormalize no-renormalize no-renames find-renames* "
				    "rename-threshold=* subtree*";
	struct strings words = text_split(arena, text ? text : "", " \t\r\n'\"");
	for (size_t i = 0; i < words.count; i++)
		if (!words_match(known, words.items[i] + strspn(words.items[i], "-"), git_key_is))
			return false;
	return true;
}

static bool picks_with_built_in_strategy(struct arena *arena, struct bytes text)
{
	struct git_settings options = { 0 };
	bool harmless = git_settings_parse(arena, text, &options);
	for (size_t i = 0; i < options.count; i++)
		if (git_key_is(options.items[i].key, "options.strategy"))
			harmless &= is_built_in_strategy(options.items[i].value);
		else if (git_key_is(options.items[i].key, "options.strategy-option"))
			harmless &= are_merge_options(arena, options.items[i].value);
	return harmless;
}

/* Each option is in single quotes. Others, such as --build-fake-ancestor, write where they say. */
static bool applies_plainly(struct arena *arena, const char *line)
{
	static const char passed_on[] = "--whitespace=* --ignore-whitespace --ignore-space-change "
					"--directory=* --exclude=* --include=* --reject -C* -p*";
	while (*(line += strspn(line, " "))) {
		const char *end = *line == '\'' ? strchr(line + 1, '\'') : NULL;
		/* A quote or a "!" within one is escaped between two quoted parts. */
		while (end && (text_starts_with(end, "'\\''") || text_starts_with(end, "'\\!'")))
			end = strchr(end + strlen("'\\''"), '\'');
		if (!end || (end[1] && end[1] != ' ') ||
		    !words_match(passed_on,
				 arena_strndup(arena, line + 1, (size_t)(end - line - 1)),
				 git_key_is))
			return false;
		line = end + 1;
	}
	return true;
}

/* NULL for a repository that names none. */
static const char *work_tree_of(struct arena *arena, const struct place *place, const char *git_dir)
{
	struct git_settings settings = { 0 };
	struct bytes back;
	git_read_file(arena, path_join(arena, git_dir, "gitdir"), &back);
	git_settings_read(arena, place, path_join(arena, git_dir, "config"), &settings);
	const char *pointer = git_key_is(git_dir, "*/.git")
				      ? git_dir
				      : git_path(arena, place, git_dir, (const char *)back.data);
	const char *tree = pointer ? path_folder(arena, pointer) : NULL;
	for (size_t i = 0; i < settings.count; i++)
		if (git_key_is(settings.items[i].key, "core.worktree"))
			tree = git_path(arena, place, git_dir, settings.items[i].value);
	return tree ? place_follow(arena, place, "/", tree).path : NULL;
}

/*
 * Each entry is a hash, a tab, a path and a NUL. At the next commit, rerere copies that file into
 * the repository, where the command could read it.
 */
static bool names_own_files(struct arena *arena, const struct policy *policy,
			    const struct git_change *change, struct git_judgement *judgement)
{
	const char *at = (const char *)change->after.data, *end = at + change->after.size;
	const char *tree =
		at < end ? work_tree_of(arena, &policy->place, path_folder(arena, change->path))
			 : NULL;
	for (; at < end; at += strlen(at) + 1) {
		const char *tab = strchr(at, '\t');
		if (!tab || tab[1] == '/' || strstr(arena_printf(arena, "/%s/", tab + 1), "/../"))
			return false;
		if (!tree)
			continue;
		struct resolution file = place_follow(arena, &policy->place, tree, tab + 1);
		if (file.crossing_count || !policy_decide(policy, OP_READ, file.path).allowed ||
		    (!policy_decide(policy, OP_WRITE, file.path).allowed &&
		     !share_temp_entry(arena, policy, change->path, file.path)))
			return false;
		strings_add(arena, &judgement->relies_on, file.path);
	}
	return true;
}

static const char *find_fault(struct arena *arena, const struct policy *policy,
			      const struct git_change *change, struct git_judgement *judgement)
{
	static const char foreign_strategy[] = "a merge strategy or option that is not git's own";
	const char *text = (const char *)change->after.data;
	if (change->role.part == GIT_INDEX)
		return git_index_is_harmless(arena, change->after)
			       ? NULL
			       : "an index that is malformed or names a path outside the work tree";
	if (change->role.part == GIT_CONFLICTS)
		return names_own_files(arena, policy, change, judgement)
			       ? NULL
			       : "a conflict in a file that the command may not use";
	if (strlen(text) != change->after.size)
		return "a NUL in one of git's files";
	const char *line = without_line_ends(arena, text);
	switch (change->role.part) {
	case GIT_POINTER:
		return judge_pointer(arena, policy, change, judgement);
	case GIT_COMMONDIR:
		return judge_commondir(arena, policy, change, line);
	case GIT_TABLES:
		/* Git reads each of these files, and removes it once it has merged them. */
		return strpbrk(text, "/\\") ? "a table of refs outside its folder" : NULL;
	case GIT_TODO:
		return has_exec_line(text) ? "an exec line in git's to-do list" : NULL;
	case GIT_STRATEGY:
		return is_built_in_strategy(line) ? NULL : foreign_strategy;
	case GIT_STRATEGY_OPTIONS:
		return are_merge_options(arena, line) ? NULL : foreign_strategy;
	case GIT_PICK_OPTIONS:
		return picks_with_built_in_strategy(arena, change->after) ? NULL : foreign_strategy;
	case GIT_APPLY_OPTIONS:
		return applies_plainly(arena, line) ? NULL
						    : "an option that git am does not pass on";
	case GIT_SIGN_OPTION:
		return !*line || text_starts_with(line, "-S") ? NULL
							      : "a signing option other than -S";
	default:
		return "a git hook, or a remote outside config";
	}
}

bool git_has_template(struct arena *arena, const struct policy *policy, const char *path,
		      struct git_role role)
{
	return template_of(arena, policy, path, role).size;
}

struct git_judgement git_judge(struct arena *arena, const struct policy *policy,
			       const struct git_change *change)
{
	struct git_judgement judgement = { .content = change->after };
	struct git_change from_template = *change;
	if (!change->before.size)
		from_template.before = template_of(arena, policy, change->path, change->role);
	if (change->role.part == GIT_CONFIG)
		return git_judge_config(arena, policy,
					change->after.size ? &from_template : change);
	if (change->role.part == GIT_HOOK && is_copy(from_template.before, change->after))
		return judgement;
	const char *fault = find_fault(arena, policy, change, &judgement);
	if (fault)
		git_refuse(arena, &judgement, git_rule(policy, GIT_RULE_CODE, change->path), fault);
	return judgement;
}
