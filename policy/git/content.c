#include "policy/git/content.h"

#include <string.h>

#include "base/text.h"
#include "policy/git/settings.h"
#include "policy/own_temp.h"
#include "policy/spelling.h"

static const char pointer_prefix[] = "gitdir: ";

const struct bound_rule *git_cite(struct arena *arena, const struct bound_rule *rule,
				  const char *what)
{
	struct rule *source = arena_new(arena, struct rule);
	struct bound_rule *cited = arena_new(arena, struct bound_rule);
	*source = *rule->source;
	source->text = what;
	*cited = *rule;
	cited->source = source;
	return cited;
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

/* A bare repository that came with the project's files has never been judged. */
static bool may_be_pointed_at(struct arena *arena, const struct policy *policy, const char *pointer,
			      const char *target)
{
	if (!git_guards(policy, target) || strpbrk(target, "\r\n") ||
	    !(policy_decide(policy, OP_ALTER, target).allowed ||
	      share_temp_entry(arena, policy, pointer, target)))
		return false;
	return git_role_of(policy, target).among_children ||
	       git_role_of(policy, target).part == GIT_POINTER ||
	       policy->place.look(arena, path_join(arena, target, "HEAD")).type == ENTRY_MISSING;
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
	if (names_child_of_ancestor(text + strlen(pointer_prefix)))
		return NULL;
	text = arena_printf(arena, "%s%s\n", pointer_prefix, target);
	judgement->content = (struct bytes){ (const unsigned char *)text, strlen(text) };
	judgement->relies_on = target;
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

static bool picks_with_built_in_strategy(struct arena *arena, struct bytes text)
{
	struct git_settings options = { 0 };
	bool harmless = git_settings_parse(arena, text, &options);
	for (size_t i = 0; i < options.count; i++)
		if (git_key_is(options.items[i].key, "options.strategy"))
			harmless &= is_built_in_strategy(options.items[i].value);
	return harmless;
}

static const char *find_fault(struct arena *arena, const struct policy *policy,
			      const struct git_change *change, struct git_judgement *judgement)
{
	static const char foreign_strategy[] = "a merge strategy that is not git's own";
	const char *text = (const char *)change->after.data;
	if (strlen(text) != change->after.size)
		return "a NUL in one of git's files";
	const char *line = without_line_ends(arena, text);
	switch (change->role.part) {
	case GIT_POINTER:
		return judge_pointer(arena, policy, change, judgement);
	case GIT_COMMONDIR:
		return !strcmp(line, "../..") || !*text ? NULL : "a commondir other than ../..";
	case GIT_TODO:
		return has_exec_line(text) ? "an exec line in git's to-do list" : NULL;
	case GIT_STRATEGY:
		return is_built_in_strategy(line) ? NULL : foreign_strategy;
	case GIT_PICK_OPTIONS:
		return picks_with_built_in_strategy(arena, change->after) ? NULL : foreign_strategy;
	default:
		return "a git hook";
	}
}

static struct bytes template_of(struct arena *arena, const struct policy *policy, const char *path,
				struct git_role role)
{
	struct bytes content = { 0 };
	if (role.part == GIT_HOOK || role.part == GIT_CONFIG)
		git_read_file(arena,
			      path_join(arena, policy->git->templates, path + role.repository + 1),
			      &content);
	return content;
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
	struct bytes known = from_template.before;
	if (change->role.part == GIT_HOOK && known.size && known.size == change->after.size &&
	    !memcmp(known.data, change->after.data, known.size))
		return judgement;
	const char *fault = find_fault(arena, policy, change, &judgement);
	if (fault)
		judgement.denial = git_cite(arena, &policy->git->code_rule, fault);
	return judgement;
}
