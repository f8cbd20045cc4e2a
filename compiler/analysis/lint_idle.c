/* Finds entries that change no verdict. It reports only what it can prove. */
#include "compiler/analysis/lint.h"

#include <string.h>

#include "base/text.h"
#include "policy/matcher.h"

/* What the rules say at the literal part of one rule's path. */
struct spot {
	const struct lint *lint;
	const struct bound_rule *rule;
	struct cursor cursor;
};

static bool touches(const struct spot *spot, enum rule_kind kind)
{
	return spot->cursor.covering[kind] ||
	       (cursor_kinds_below(spot->lint->policy->matcher, &spot->cursor) & KIND_BIT(kind));
}

static const char *beaten_by(const struct spot *spot, const struct bound_rule *winner)
{
	return arena_printf(spot->lint->arena, "%s wins over it; remove or narrow one of the two",
			    rule_text(spot->lint->arena, winner));
}

/* A write denial that holds here and at every path beneath. */
static const struct bound_rule *lasting_write_denial(const struct spot *spot)
{
	const struct bound_rule *always = spot->cursor.covering[RULE_DENY_WRITE_ALWAYS];
	const struct bound_rule *denial = spot->cursor.covering[RULE_DENY_WRITE];
	if (always && always->role == ROLE_POLICY)
		return always;
	if (!denial || denial->role != ROLE_POLICY)
		return NULL;
	return denial->glob && touches(spot, RULE_DENY_WRITE_EXCEPT) ? NULL : denial;
}

static const char *idle_write_exception(const struct spot *spot)
{
	const struct bound_rule *denial = lasting_write_denial(spot);
	if (denial)
		return beaten_by(spot, denial);
	if (touches(spot, RULE_DENY_WRITE))
		return NULL;
	return "no glob in denyWrite reaches it; to make a path writable, use allowWrite";
}

static const char *idle_read_grant(const struct spot *spot)
{
	const struct bound_rule *always = spot->cursor.covering[RULE_DENY_READ_ALWAYS];
	if (always)
		return beaten_by(spot, always);
	if (spot->cursor.covering[RULE_DENY_READ] || spot->cursor.covering[RULE_HIDE_CONTENT] ||
	    (spot->rule->pattern &&
	     (touches(spot, RULE_DENY_READ) || touches(spot, RULE_HIDE_CONTENT))))
		return NULL;
	return "no denyRead entry covers it, and all else is readable already; to limit reading, "
	       "add a denyRead";
}

static const char *idle_read_denial(const struct spot *spot)
{
	const struct bound_rule *winner = spot->cursor.read;
	bool beaten = !spot->rule->pattern && winner && winner->kind == RULE_ALLOW_READ &&
		      winner->role == ROLE_POLICY;
	return beaten ? beaten_by(spot, winner) : NULL;
}

/* Beside a switch, an entry still opens a launcher that it names, and bind where none may write. */
static const char *idle_socket_grant(const struct spot *spot)
{
	const struct network *network = &spot->lint->policy->ir->network;
	if (!opens_all_unix_sockets(network) || spot->cursor.covering[RULE_DENY_SOCKET] ||
	    !spot->cursor.covering[RULE_ALLOW_WRITE])
		return NULL;
	return "allowNetwork or allowAllUnixSockets opens it already; turn that off to limit "
	       "sockets";
}

/* Why the rule has no effect, or NULL if it may have one. */
static const char *why_idle(const struct spot *spot)
{
	switch (spot->rule->kind) {
	case RULE_ALLOW_WRITE:
		return lasting_write_denial(spot) ? beaten_by(spot, lasting_write_denial(spot))
						  : NULL;
	case RULE_DENY_WRITE:
		if (touches(spot, RULE_ALLOW_WRITE) || touches(spot, RULE_DEVICE))
			return NULL;
		return "no allowWrite entry reaches it, so it is read-only already; check the path";
	case RULE_DENY_WRITE_EXCEPT:
		return idle_write_exception(spot);
	case RULE_ALLOW_READ:
		return idle_read_grant(spot);
	case RULE_DENY_READ:
	case RULE_HIDE_CONTENT:
		return idle_read_denial(spot);
	case RULE_ALLOW_SOCKET:
		return idle_socket_grant(spot);
	default:
		return NULL;
	}
}

/* All the rules of one entry. It is idle only if each of them is. */
struct finding {
	const struct bound_rule *rule;
	const char *reason;
	bool useful;
};

/* For each rule of the IR, the finding of its entry. An entry's rules are neighbours. */
static struct finding **group_by_entry(struct arena *arena, const struct ir *ir)
{
	struct finding **findings = arena_array(arena, struct finding *, ir->rule_count);
	for (size_t i = 0; i < ir->rule_count; i++) {
		const struct rule *rule = &ir->rules[i];
		bool same = i > 0 && rule[-1].kind == rule->kind &&
			    strcmp(rule[-1].text, rule->text) == 0;
		findings[i] = same ? findings[i - 1] : arena_new(arena, struct finding);
	}
	return findings;
}

/* Nobody can edit what a mode or a profile adds. */
static bool is_users_own(const struct ir *ir, const struct bound_rule *rule)
{
	return rule->role == ROLE_POLICY && rule->source >= ir->rules &&
	       rule->source < ir->rules + ir->rule_count && !rule_profile(rule->source) &&
	       !text_starts_with(rule->source->origin.source, "mode ");
}

void lint_idle_rules(struct lint *lint)
{
	const struct policy *policy = lint->policy;
	struct finding **findings = group_by_entry(lint->arena, policy->ir);
	for (size_t i = 0; i < policy->rule_count; i++) {
		const struct bound_rule *rule = &policy->rules[i];
		if (!is_users_own(policy->ir, rule))
			continue;
		struct finding *finding = findings[rule->source - policy->ir->rules];
		struct spot spot = { lint, rule, cursor_at(NULL, policy->matcher, rule->path) };
		const char *reason = why_idle(&spot);
		finding->useful |= !reason;
		if (!finding->rule) {
			finding->rule = rule;
			finding->reason = reason;
		}
	}
	for (size_t i = 0; i < policy->ir->rule_count; i++) {
		const struct finding *finding = findings[i];
		if (finding->rule && !finding->useful && (i == 0 || finding != findings[i - 1]))
			lint_warn(lint, "%s has no effect: %s",
				  rule_text(lint->arena, finding->rule), finding->reason);
	}
}
