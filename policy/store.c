#include "policy/store.h"

#include "policy/binder.h"
#include "policy/matcher.h"
#include "policy/spelling.h"

#define STORE ".local/state/landstrip/runs"

static const char origin[] = "the store of recorded runs";

const char *store_needed(struct arena *arena, const struct place *place, struct failure *failure)
{
	if (place->home)
		return path_join(arena, place->home, STORE);
	fail(failure, CODE_POLICY_HOME_UNAVAILABLE,
	     "recorded runs are kept in the home folder; set HOME to its absolute path");
	return NULL;
}

static bool is_on_the_way(const char *root, const struct resolution *store)
{
	for (size_t i = 0; i < store->crossing_count; i++)
		if (path_within(store->crossings[i].link, root))
			return true;
	return path_within(store->path, root) || path_within(root, store->path);
}

/*
 * Undo acts with all of the user's rights, so a forged run is worth more than a write root. It is
 * worth nothing to a command that may write all of home, and so the shell's start-up files.
 */
static bool could_be_forged(const struct policy *policy, const struct resolution *store)
{
	const char *home = policy->place.home;
	bool reached = false, opens_home = false, guards_home = false;
	for (size_t i = 0; i < policy->rule_count; i++) {
		const struct bound_rule *rule = &policy->rules[i];
		if (rule->kind == RULE_ALLOW_WRITE) {
			reached |= is_on_the_way(rule->path, store);
			opens_home |= rule_covers_its_path(rule) && path_within(home, rule->path);
		} else if (rule->role == ROLE_POLICY && (KIND_BIT(rule->kind) & WRITE_DENIALS)) {
			guards_home |= paths_overlap(home, rule->path);
		}
	}
	return reached && (!opens_home || guards_home);
}

static void deny(struct arena *arena, struct policy *policy, enum rule_kind kind,
		 const struct resolution *where)
{
	struct rule *rule = builtin_rule(arena, kind, where->path, origin);
	bind_resolved(arena, policy, rule, ROLE_BUILTIN, where);
}

/* Whether another rule on reading could outrank one that hides the content of this folder. */
static bool is_reached_into(const struct policy *policy, const char *folder)
{
	for (size_t i = 0; i < policy->rule_count; i++) {
		const struct bound_rule *rule = &policy->rules[i];
		if ((KIND_BIT(rule->kind) & (READ_DENIALS | KIND_BIT(RULE_ALLOW_READ))) &&
		    (path_within(rule->path, folder) ||
		     (rule->pattern && path_within(folder, rule->path))))
			return true;
	}
	return false;
}

void bind_store(struct arena *arena, struct policy *policy)
{
	const struct place *place = &policy->place;
	/* Only Linux records, and every other system folds case. */
	if (!place->home || !place->look || place->fold_case)
		return;
	struct resolution where = place_follow(arena, place, place->home, STORE);
	bool exists = where.type != ENTRY_MISSING;
	if (!where.path || (!exists && !could_be_forged(policy, &where)))
		return;
	deny(arena, policy, RULE_DENY_WRITE_ALWAYS, &where);
	/* Its names are only numbers, and hiding them too would send each listing to the supervisor. */
	if (exists)
		deny(arena, policy,
		     is_reached_into(policy, where.path) ? RULE_DENY_READ_ALWAYS : RULE_HIDE_CONTENT,
		     &where);
}

/* NULL unless the store is missing, and a write root could hold it. */
static const char *missing_store(const struct policy *policy)
{
	for (size_t i = 0; i < policy->rule_count; i++) {
		const struct bound_rule *rule = &policy->rules[i];
		if (rule->source->origin.source == origin && rule->type == ENTRY_MISSING)
			return rule->path;
	}
	return NULL;
}

const char *store_left_to_make(struct arena *arena, const struct policy *policy)
{
	const char *store = missing_store(policy);
	return store && policy_decide(policy, OP_WRITE, path_folder(arena, store)).allowed ? store
											   : NULL;
}

bool store_leave_open(struct arena *arena, struct policy *policy)
{
	if (!missing_store(policy))
		return false;
	size_t kept = 0;
	for (size_t i = 0; i < policy->rule_count; i++)
		if (policy->rules[i].source->origin.source != origin)
			policy->rules[kept++] = policy->rules[i];
	policy->rule_count = kept;
	policy->matcher = matcher_build(arena, policy->rules, kept, policy->place.fold_case);
	return true;
}
