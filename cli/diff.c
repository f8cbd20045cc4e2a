/* `policy diff`: binds both sides to this place, and prints what changed. */
#include "compiler/analysis/diff.h"

#include "cli/document.h"
#include "policy/citation.h"

static void add_change(struct text *out, const struct change *change)
{
	static const char *const names[SIDES] = { "old", "new" }, *const rules[SIDES] = {
		"oldRule", "newRule"
	};
	json_begin_object(out, NULL);
	json_string(out, "operation", change->operation);
	json_string(out, "witness", change->witness);
	if (!change->witness)
		json_string(out, "unproved", "the patterns are too intricate to compare");
	for (enum side side = OLD; change->witness && side < SIDES; side++) {
		json_string(out, names[side], change->access[side]);
		if (change->rule[side])
			citation_add_json(out, rules[side], cite_rule(change->rule[side]));
	}
	json_end_object(out);
}

static void add_changes(struct text *out, const char *key, const struct changes *changes)
{
	json_begin_array(out, key);
	for (size_t i = 0; i < changes->count; i++)
		add_change(out, &changes->items[i]);
	json_end_array(out);
}

static bool bind_side(const struct invocation *invocation, const char *path, struct policy *policy,
		      struct failure *failure)
{
	struct compilation *loaded = arena_new(invocation->arena, struct compilation);
	if (!load_file(invocation, path, loaded, failure))
		return false;
	/* Each side protects its own file, and where a policy is kept is no part of its meaning. */
	loaded->in_use = (struct strings){ 0 };
	if (!bind_loaded(loaded, NULL, policy, failure))
		return false;
	/* Raw disks are closed only to uphold the other rules, whose changes are told themselves. */
	struct place place = policy->place;
	place.disks = (struct strings){ 0 };
	return policy_bind(invocation->arena, &loaded->artifact.ir, &place, policy, failure);
}

int command_diff(const struct invocation *invocation, struct failure *failure)
{
	struct comparison comparison = { .arena = invocation->arena };
	for (enum side side = OLD; side < SIDES; side++)
		if (!bind_side(invocation, invocation->operands.items[side],
			       &comparison.policy[side], failure))
			return COMMAND_FAILED;
	diff_paths(&comparison);
	diff_settings(&comparison);
	diff_keys(&comparison);

	struct text out = document_begin(invocation->arena);
	add_changes(&out, "widened", &comparison.widened);
	add_changes(&out, "narrowed", &comparison.narrowed);
	return document_finish(&out, comparison.widened.count ? 1 : 0, failure);
}
