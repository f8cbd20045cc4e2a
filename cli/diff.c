/* `policy diff`: binds both sides to this place, and prints what changed. */
#include "compiler/analysis/diff.h"

#include "cli/command.h"
#include "policy/citation.h"

void diff_note(struct comparison *comparison, bool widened, struct change change)
{
	struct changes *changes = widened ? &comparison->widened : &comparison->narrowed;
	*arena_push(comparison->arena, changes->items, changes->count) = change;
}

void diff_note_unproved(struct comparison *comparison, const char *operation)
{
	diff_note(comparison, true, (struct change){ .operation = operation });
}

static void add_change(struct text *out, const struct change *change)
{
	static const char *const names[SIDES] = { "old", "new" };
	text_printf(out, "{\"operation\":\"%s\",\"witness\":", change->operation);
	if (!change->witness) {
		text_add(out, "null,\"unproved\":\"the patterns are too intricate to compare\"}");
		return;
	}
	text_add_json(out, change->witness);
	for (enum side side = OLD; side < SIDES; side++) {
		text_printf(out, ",\"%s\":", names[side]);
		text_add_json(out, change->access[side]);
		if (change->rule[side]) {
			citation_add_json(out, arena_printf(out->arena, "%sRule", names[side]), cite_rule(change->rule[side]));
		}
	}
	text_add(out, "}");
}

static void add_changes(struct text *out, const char *before, const struct changes *changes)
{
	text_printf(out, "%s[", before);
	for (size_t i = 0; i < changes->count; i++) {
		text_add(out, i ? "," : "");
		add_change(out, &changes->items[i]);
	}
	text_add(out, "]");
}

static bool bind_side(const struct invocation *invocation, const char *path, struct policy *policy,
		      struct failure *failure)
{
	struct loaded *loaded = arena_new(invocation->arena, struct loaded);
	if (!load_file(invocation, path, loaded, failure))
		return false;
	/* Each side protects its own file, and where a policy is kept is no part of its meaning. */
	loaded->in_use = (struct strings){ 0 };
	if (!bind_loaded(invocation->arena, loaded, NULL, policy, failure))
		return false;
	/* Raw disks are closed only to uphold the other rules, whose changes are told themselves. */
	struct place place = policy->place;
	place.disks = (struct strings){ 0 };
	return policy_bind(invocation->arena, &loaded->artifact.ir, &place, policy, failure);
}

int command_diff(const struct invocation *invocation, struct failure *failure)
{
	if (invocation->operands.count != SIDES) {
		fail(failure, CODE_USAGE_ERROR, "diff takes two files, OLD and NEW");
		return COMMAND_FAILED;
	}
	struct comparison comparison = { .arena = invocation->arena };
	for (enum side side = OLD; side < SIDES; side++)
		if (!bind_side(invocation, invocation->operands.items[side],
			       &comparison.policy[side], failure))
			return COMMAND_FAILED;
	diff_paths(&comparison);
	diff_settings(&comparison);

	struct text out = { .arena = invocation->arena };
	add_changes(&out, "{\"widened\":", &comparison.widened);
	add_changes(&out, ",\"narrowed\":", &comparison.narrowed);
	text_add(&out, "}");
	if (!print_document(text_string(&out), failure))
		return COMMAND_FAILED;
	return comparison.widened.count ? 1 : 0;
}
