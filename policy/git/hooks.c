#include "policy/git/hooks.h"

#include <string.h>

#include "base/text.h"
#include "policy/git/content.h"
#include "policy/matcher.h"
#include "policy/spelling.h"

struct git_approval {
	const char *repository;
	const struct git_approval *earlier;
};

void git_hooks_approve(struct arena *lasting, const struct policy *policy, const char *repository)
{
	struct git_approval *approval = arena_new(lasting, struct git_approval);
	*approval = (struct git_approval){ arena_strdup(lasting, repository),
					   *policy->git->approved_hooks };
	__atomic_store_n(policy->git->approved_hooks, approval, __ATOMIC_RELEASE);
}

static bool is_approved(const struct policy *policy, const char *repository)
{
	const struct git_approval *approval =
		__atomic_load_n(policy->git->approved_hooks, __ATOMIC_ACQUIRE);
	while (approval && strcmp(approval->repository, repository) != 0)
		approval = approval->earlier;
	return approval;
}

bool git_is_named_writable(const struct policy *policy, const char *path)
{
	const struct bound_rule *allow =
		cursor_at(NULL, policy->matcher, path).covering[RULE_ALLOW_WRITE];
	/* By its spelling too, or a symlink from an earlier command could choose the path. */
	return allow && allow->role == ROLE_POLICY && !allow->pattern &&
	       !strcmp(allow->path, path) &&
	       !strcmp(path_leaf(allow->source->path), path_leaf(path));
}

bool git_may_be_moved_hook(const struct policy *policy, const char *path)
{
	const char *cwd = policy->place.cwd;
	const char *rest = path_within(path, cwd) ? path + strlen(cwd) : path;
	return strstr(rest, "hook") || strstr(rest, "Hook") || strstr(rest, "husky") ||
	       words_match(GIT_HOOK_NAMES, path_leaf(path), git_key_is);
}

/* Every value counts, since a command can change which of them is the last. */
static struct git_hooks hooks_of(struct arena *arena, const struct policy *policy, const char *tree,
				 const char *git_dir, const char *near)
{
	const struct place *place = &policy->place;
	const char *common = git_common_folder(arena, place, git_dir);
	struct git_settings settings = { 0 };
	for (size_t i = 0; i < policy->git->user_hooks.count; i++)
		*arena_push(arena, settings.items, settings.count) =
			(struct git_setting){ .key = "core.hookspath",
					      .value = policy->git->user_hooks.items[i] };
	git_settings_read(arena, place, path_join(arena, common, "config"), &settings);
	git_settings_read(arena, place, path_join(arena, git_dir, "config.worktree"), &settings);
	for (size_t i = 0; i < settings.count && !is_approved(policy, common); i++) {
		const struct git_setting *setting = &settings.items[i];
		const char *named = git_key_is(setting->key, "core.hookspath")
					    ? git_path(arena, place, tree, setting->value)
					    : NULL;
		if (!named || git_setting_is_allowed(policy->ir, setting))
			continue;
		struct resolution where = place_follow(arena, place, "/", named);
		bool overlaps = where.path && paths_overlap(where.path, near);
		for (size_t j = 0; where.path && j < where.crossing_count; j++)
			overlaps |= path_within(where.crossings[j].link, near);
		const char *main = path_folder(arena, common);
		if (overlaps && !git_is_named_writable(policy, where.path))
			return (struct git_hooks){
				where.path, strcmp(common, git_dir) != 0
						    ? git_path(arena, place, main, setting->value)
						    : NULL
			};
	}
	return (struct git_hooks){ 0 };
}

struct git_hooks git_hooks_near(struct arena *arena, const struct policy *policy, const char *path)
{
	const struct place *place = &policy->place;
	struct git_hooks hooks = { 0 };
	/* Binding has denied those of the trees around the starting directory. */
	for (const char *tree = path_folder(arena, path);
	     !hooks.folder && !path_within(place->cwd, tree); tree = path_folder(arena, tree)) {
		const char *git_dir = git_folder_of(arena, place, tree);
		if (git_dir)
			hooks = hooks_of(arena, policy, tree, git_dir, path);
	}
	return hooks;
}

bool git_hooks_lie_ready(struct arena *arena, const struct policy *policy, const char *tree,
			 const char *git_dir)
{
	if (path_within(policy->place.cwd, tree))
		return false;
	const char *folder = hooks_of(arena, policy, tree, git_dir, tree).folder;
	return folder && (!path_within(folder, tree) ||
			  policy->place.look(arena, folder).type != ENTRY_MISSING);
}
