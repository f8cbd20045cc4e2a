#include "compiler/analysis/diff.h"

#include <string.h>

#include "base/keyset.h"

/* `more` says whether the new policy has more of the key: an entry, on, a higher limit. */
static void note(struct comparison *comparison, const struct key *key, const char *detail,
		 bool more, const char *before, const char *after)
{
	struct arena *arena = comparison->arena;
	const char *section = arena_strndup(arena, key->name, strcspn(key->name, "."));
	const char *witness =
		arena_printf(arena, "%s%s%s", key_leaf(key), *detail ? " " : "", detail);
	bool widened =
		key->stricter == STRICTER_NEITHER || more == (key->stricter == STRICTER_LESS);
	diff_note(comparison, widened,
		  (struct change){
			  .operation = section, .witness = witness, .access = { before, after } });
}

/* For what one policy has and the other lacks. */
static void note_presence(struct comparison *comparison, const struct key *key, const char *detail,
			  bool added)
{
	bool grants = key->stricter == STRICTER_LESS;
	const char *with = grants ? "allowed" : "set", *without = grants ? "denied" : "not set";
	note(comparison, key, detail, added, added ? without : with, added ? with : without);
}

/* Notes the entries that this side has and the other lacks. */
static void diff_entries(struct comparison *comparison, const struct key *key, enum side side)
{
	struct strings own = ir_list(comparison->policy[side].ir, key);
	struct strings others = ir_list(comparison->policy[side == OLD ? NEW : OLD].ir, key);
	struct keyset shared = { .arena = comparison->arena };
	for (size_t i = 0; i < others.count; i++)
		keyset_add_text(&shared, others.items[i]);
	for (size_t i = 0; i < own.count; i++)
		if (!keyset_has_text(&shared, own.items[i]))
			note_presence(comparison, key, own.items[i], side == NEW);
}

static const char *spell_limit(struct arena *arena, const struct key *key, uint64_t value)
{
	return value ? arena_printf(arena, "%llu%s", (unsigned long long)value,
				    key->type == TYPE_DURATION ? "ms" : "")
		     : "not set";
}

static void diff_scalar(struct comparison *comparison, const struct key *key)
{
	struct arena *arena = comparison->arena;
	uint64_t before = ir_scalar(comparison->policy[OLD].ir, key);
	uint64_t after = ir_scalar(comparison->policy[NEW].ir, key);
	if (before == after)
		return;
	if (key->type == TYPE_SWITCH)
		note_presence(comparison, key, "", after);
	else if (key->type == TYPE_CHOICE)
		note_presence(comparison, key,
			      key_choice(arena, key, after > before ? after : before),
			      after > before);
	else /* A limit that is not set is the highest of all. */
		note(comparison, key, "", !after || (before && after > before),
		     spell_limit(arena, key, before), spell_limit(arena, key, after));
}

void diff_keys(struct comparison *comparison)
{
	for (const struct key *key = policy_keys; key < policy_keys + KEY_COUNT; key++) {
		if (key->witnessed)
			continue;
		if (!key_is_list(key))
			diff_scalar(comparison, key);
		for (enum side side = OLD; key_is_list(key) && side < SIDES; side++)
			diff_entries(comparison, key, side);
	}
}
