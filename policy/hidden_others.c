/* What a profile hides may also lie under another name: at a symlink's end, or in a backup. */
#include "policy/masks.h"

#include <string.h>

#include "base/text.h"
#include "policy/decide.h"
#include "policy/walk.h"

/* Keys lie near the top of their folder, and a browser's has thousands of folders. */
enum { MOST_FOLDERS = 16 };

struct policy policy_without_denials(struct arena *arena, const struct policy *policy,
				     const char *origin, bool others)
{
	struct policy rest = *policy;
	rest.rules = NULL;
	rest.rule_count = 0;
	for (const struct bound_rule *rule = policy->rules;
	     rule < policy->rules + policy->rule_count; rule++)
		if (rule->role != ROLE_POLICY || !rule_is_denial(rule->kind) ||
		    rule_is_from(rule->source, origin) == others)
			*arena_push(arena, rest.rules, rest.rule_count) = *rule;
	if (rest.rule_count < policy->rule_count)
		policy_rebuild(arena, &rest);
	return rest;
}

/* `named` is what the profile would have to hide. The system's files are nobody's secret. */
static void hide_as(struct arena *arena, struct policy *policy, const struct policy *stock,
		    const char *named, const char *path)
{
	const struct place *place = &policy->place;
	const struct bound_rule *rule = policy_decide(stock, OP_READ, named).rule;
	if (!rule || rule->kind != RULE_HIDE_CONTENT || !rule_profile(rule->source))
		return;
	struct resolution where = place_follow(arena, place, "/", path);
	if (!where.path || where.type == ENTRY_MISSING || path_within(place->cwd, where.path) ||
	    (place->home && path_within(place->home, where.path)) ||
	    words_match("/dev /gnu /nix /proc /usr", where.path, path_within) ||
	    !policy_decide(policy, OP_READ, where.path).allowed)
		return;
	bind_resolved(arena, policy, rule->source, ROLE_POLICY, &where);
}

static bool is_backup(const char *name)
{
	return text_holds(name, ".backup");
}

void bind_hidden_others(struct arena *arena, struct policy *policy)
{
	const struct place *place = &policy->place;
	struct project_walk links = { arena, place, .most_folders = MOST_FOLDERS };
	struct project_walk backups = { arena, place, is_backup, .most_folders = 1 };
	for (const struct bound_rule *rule = policy->rules;
	     rule < policy->rules + policy->rule_count; rule++)
		if (rule->kind == RULE_HIDE_CONTENT && rule->type == ENTRY_FOLDER &&
		    !rule->pattern && rule_profile(rule->source))
			walk_project(&links, rule->path);
	struct policy stock = policy_without_denials(arena, policy, ORIGIN_PROFILE, true);
	for (size_t i = 0; i < links.found.count; i++)
		hide_as(arena, policy, &stock, links.found.items[i], links.found.items[i]);
	if (place->home && !place->private_home)
		walk_project(&backups, place->home);
	for (size_t i = 0; i < backups.found.count; i++) {
		const char *path = backups.found.items[i];
		size_t stem = (size_t)(strstr(path_leaf(path), ".backup") - path);
		hide_as(arena, policy, &stock, arena_strndup(arena, path, stem), path);
	}
}
