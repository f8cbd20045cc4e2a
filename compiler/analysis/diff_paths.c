/*
 * Walks both policies' automata in step, shallow paths first. They have finitely many states, and
 * a state tells apart only its literal next names and the samples, so the walk covers every path.
 */
#include "compiler/analysis/diff.h"

#include <string.h>

#include "compiler/analysis/samples.h"
#include "policy/guarded.h"
#include "policy/matcher.h"

enum { WORK_LIMIT = 100 * 1000 * 1000, MEMORY_LIMIT = 256 * 1000 * 1000 };

enum {
	WRITE_KINDS = KIND_BIT(RULE_LIFT) | KIND_BIT(RULE_ALLOW_WRITE) |
		      KIND_BIT(RULE_DENY_WRITE_EXCEPT) | WRITE_DENIALS,
	READ_KINDS = KIND_BIT(RULE_ALLOW_READ) | READ_DENIALS,
	SOCKET_KINDS = KIND_BIT(RULE_ALLOW_SOCKET) | KIND_BIT(RULE_DENY_SOCKET),
};

/* From least to most. */
enum access { ACCESS_NEVER, ACCESS_DENIED, ACCESS_CONTENT, ACCESS_ALLOWED };

struct aspect {
	const char *name;
	enum operation operation;
	unsigned kinds;       /* that bear on it */
	enum rule_kind needs; /* without which it tells nothing new; or RULE_KINDS */
};

struct state {
	const char *path;
	struct cursor cursor[SIDES];
	enum access access[SIDES];
};

struct walk {
	struct arena *arena;
	struct comparison *comparison;
	const struct aspect *aspect;
	struct policy policy[SIDES]; /* with only the aspect's rules */
	struct strings samples;
	struct keyset seen, reported;
	struct state *states;
	size_t state_count;
	size_t work, memory;
};

static void keep_rules(struct walk *walk, enum side side)
{
	const struct policy *whole = &walk->comparison->policy[side];
	struct policy *part = &walk->policy[side];
	*part = *whole;
	part->rules = arena_array(walk->comparison->arena, struct bound_rule, whole->rule_count);
	part->rule_count = 0;
	for (size_t i = 0; i < whole->rule_count; i++)
		if (walk->aspect->kinds & KIND_BIT(whole->rules[i].kind))
			part->rules[part->rule_count++] = whole->rules[i];
	policy_rebuild(walk->arena, part);
}

/* All that a rule means, with the part of its pattern from `from` to `to` left out. */
static const char *rule_key(struct arena *arena, const struct bound_rule *rule, const char *from,
			    const char *to)
{
	return arena_printf(arena, "%d %d %d %s//%.*s//%s", rule->kind, rule->role, rule->glob,
			    rule->path, from ? (int)(from - rule->pattern) : 0,
			    from ? rule->pattern : "", to ? to : "");
}

static bool same_rules(struct walk *walk)
{
	struct keyset keys[SIDES] = { { .arena = walk->arena }, { .arena = walk->arena } };
	for (enum side side = OLD; side < SIDES; side++)
		for (size_t i = 0; i < walk->policy[side].rule_count; i++) {
			const struct bound_rule *rule = &walk->policy[side].rules[i];
			const char *key = rule_key(walk->arena, rule, NULL, rule->pattern);
			keyset_add_text(&keys[side], key);
			if (side == NEW && !keyset_has_text(&keys[OLD], key))
				return false;
		}
	return keys[OLD].count == keys[NEW].count &&
	       (!(walk->aspect->kinds & SOCKET_KINDS) ||
		opens_all_unix_sockets(&walk->policy[OLD].ir->network) ==
			opens_all_unix_sockets(&walk->policy[NEW].ir->network));
}

/* The names that the rules spell out, and for each wildcard name, where it is used. */
struct vocabulary {
	struct keyset literals, wildcards; /* the value of a wildcard is a text of its uses */
};

static void add_use(struct walk *walk, struct vocabulary *words, const char *name, const char *use)
{
	struct text *uses = keyset_value(&words->wildcards, name, strlen(name), sizeof(*uses));
	uses->arena = walk->arena;
	text_add_bytes(uses, use, strlen(use) + 1);
}

static void add_names(struct walk *walk, struct vocabulary *words, enum side side,
		      const struct bound_rule *rule, const char *names)
{
	bool fold_case = walk->policy[side].place.fold_case;
	for (const char *at = names, *end; at && *at; at = end + (*end == '/')) {
		end = at + strcspn(at, "/");
		const char *name = arena_strndup(walk->arena, at, (size_t)(end - at));
		if (names != rule->pattern || !strpbrk(name, "*?["))
			keyset_add_text(&words->literals, fold_name(walk->arena, name, fold_case));
		else if (strcmp(name, "**") != 0)
			add_use(walk, words, name,
				arena_printf(walk->arena, "%d %s", side,
					     rule_key(walk->arena, rule, at, end)));
	}
}

/* Wildcard names with just the same uses, like those of a list of extensions, form one group. */
static bool find_samples(struct walk *walk)
{
	struct arena *arena = walk->arena;
	struct vocabulary words = { .literals.arena = arena, .wildcards.arena = arena };
	keyset_add_text(&words.literals, ".");
	keyset_add_text(&words.literals, "..");
	for (enum side side = OLD; side < SIDES; side++)
		for (size_t i = 0; i < walk->policy[side].rule_count; i++) {
			const struct bound_rule *rule = &walk->policy[side].rules[i];
			add_names(walk, &words, side, rule, rule->path);
			add_names(walk, &words, side, rule, rule->pattern);
		}
	struct keyset groups = { .arena = arena };
	struct sampling sampling = { .taken = &words.literals,
				     .separator = '/',
				     .fold_case = walk->policy[OLD].place.fold_case };
	for (size_t i = 0; i < words.wildcards.count; i++) {
		const struct text *uses = words.wildcards.values[i];
		*arena_push(arena, sampling.patterns, sampling.pattern_count) =
			(struct sample_pattern){ keyset_text(&words.wildcards, i),
						 keyset_number(&groups, uses->data, uses->length) };
	}
	return samples_find(arena, sampling, &walk->samples);
}

static enum access access_at(const struct walk *walk, enum side side, const struct cursor *cursor,
			     const struct bound_rule **rule)
{
	enum operation operation = walk->aspect->operation;
	struct verdict verdict = cursor_decide(&walk->policy[side], cursor, operation);
	*rule = verdict.rule;
	/* Launchers are closed by rule only once some socket is open, which is no change to them. */
	if (!verdict.allowed)
		return verdict.final && operation != OP_CONNECT && operation != OP_BIND
			       ? ACCESS_NEVER
			       : ACCESS_DENIED;
	if (operation == OP_WRITE && !cursor_decide(&walk->policy[side], cursor, OP_ALTER).allowed)
		return ACCESS_CONTENT;
	return ACCESS_ALLOWED;
}

/* A change is told once for each pair of deciding rules, at the top of what it covers. */
static void judge(struct walk *walk, struct state *state, const struct state *parent)
{
	static const char *const words[] = { "always denied", "denied", "content only", "allowed" };
	struct change change = { .operation = walk->aspect->name };
	const void *key[2 * SIDES];
	for (enum side side = OLD; side < SIDES; side++) {
		state->access[side] =
			access_at(walk, side, &state->cursor[side], &change.rule[side]);
		key[side] = change.access[side] = words[state->access[side]];
		key[SIDES + side] = change.rule[side] ? change.rule[side]->source->text : NULL;
	}
	if (state->access[OLD] == state->access[NEW] ||
	    (parent && !memcmp(parent->access, state->access, sizeof(state->access))) ||
	    !keyset_add(&walk->reported, key, sizeof(key)))
		return;
	const char *path = state->path + (walk->policy[OLD].place.windows && state->path[1]);
	change.witness = arena_strdup(walk->comparison->arena, path);
	diff_note(walk->comparison, state->access[NEW] > state->access[OLD], change);
}

static int compare_nodes(const void *a, const void *b)
{
	uint32_t left = *(const uint32_t *)a, right = *(const uint32_t *)b;
	return (left > right) - (left < right);
}

static unsigned char traits(const struct bound_rule *rule)
{
	return rule ? (unsigned char)(1 + rule->glob + 2 * rule->role + 8 * rule->kind) : 0;
}

/* Which rule covers a path changes no verdict beneath it; only what sort of rule does. */
static void add_cursor_key(struct text *key, const struct cursor *cursor)
{
	uint32_t *nodes = arena_array(key->arena, uint32_t, cursor->node_count + 1);
	for (uint32_t i = 0; i < cursor->node_count; i++)
		nodes[i + 1] = cursor->nodes[i];
	nodes[0] = cursor->node_count;
	sort_items(nodes + 1, cursor->node_count, sizeof(*nodes), compare_nodes);
	text_add_bytes(key, nodes, (cursor->node_count + 1) * sizeof(*nodes));
	unsigned char sorts[RULE_KINDS + 2] = {
		traits(cursor->read), cursor->socket_named + 2 * traits(cursor->firm_denial)
	};
	for (int kind = 0; kind < RULE_KINDS; kind++)
		sorts[kind + 2] = traits(cursor->covering[kind]);
	text_add_bytes(key, sorts, sizeof(sorts));
}

/* The state lives in the scratch arena, and is copied out only if it is new. */
static void visit(struct walk *walk, struct arena *scratch, struct state state,
		  const struct state *parent)
{
	judge(walk, &state, parent);
	struct text key = { .arena = scratch };
	add_cursor_key(&key, &state.cursor[OLD]);
	add_cursor_key(&key, &state.cursor[NEW]);
	walk->work += key.length;
	if (!keyset_add(&walk->seen, key.data, key.length))
		return;
	state.path = arena_strdup(walk->arena, state.path);
	for (enum side side = OLD; side < SIDES; side++)
		state.cursor[side].nodes = (const void *)arena_strndup(
			walk->arena, (const char *)state.cursor[side].nodes,
			state.cursor[side].node_count * sizeof(uint32_t));
	*arena_push(walk->arena, walk->states, walk->state_count) = state;
	walk->memory += 2 * (key.length + sizeof(state)) + strlen(state.path);
}

static void descend(struct walk *walk, struct arena *scratch, const struct state *parent,
		    const struct strings *names)
{
	for (size_t i = 0; i < names->count; i++) {
		const char *name = names->items[i];
		if (name_is_dots(name))
			continue;
		struct state child = { .path = path_join(scratch, parent->path, name) };
		for (enum side side = OLD; side < SIDES; side++)
			child.cursor[side] = cursor_step(scratch, walk->policy[side].matcher,
							 &parent->cursor[side], name, strlen(name));
		visit(walk, scratch, child, parent);
		arena_reset(scratch);
	}
}

static bool explore(struct walk *walk)
{
	struct arena scratch = { 0 }, names = { 0 };
	struct state root = { .path = "/" };
	for (enum side side = OLD; side < SIDES; side++)
		root.cursor[side] = cursor_at(walk->arena, walk->policy[side].matcher, "/");
	visit(walk, &scratch, root, NULL);
	size_t done = 0;
	for (; done < walk->state_count && walk->work < WORK_LIMIT && walk->memory < MEMORY_LIMIT;
	     done++) {
		struct state state = walk->states[done];
		descend(walk, &scratch, &state, &walk->samples);
		for (enum side side = OLD; side < SIDES; side++) {
			struct strings literal =
				cursor_next_names(&names, walk->policy[side].matcher,
						  &state.cursor[side], walk->aspect->kinds);
			descend(walk, &scratch, &state, &literal);
			arena_reset(&names);
		}
	}
	arena_free(&scratch);
	arena_free(&names);
	return done == walk->state_count;
}

static void diff_aspect(struct comparison *comparison, const struct aspect *aspect)
{
	struct arena arena = { 0 };
	struct walk walk = { .arena = &arena,
			     .comparison = comparison,
			     .aspect = aspect,
			     .seen.arena = &arena,
			     .reported.arena = &arena };
	keep_rules(&walk, OLD);
	keep_rules(&walk, NEW);
	if (!same_rules(&walk)) {
		bool sampled = find_samples(&walk);
		if (!explore(&walk) || !sampled)
			diff_note_unproved(comparison, aspect->name);
	}
	arena_free(&arena);
}

static bool made_by_no_run(const char *folder)
{
	(void)folder;
	return false;
}

/* The guard on a subfolder's files is not in the automata, so each lift is tried by itself. */
static void diff_lift(struct comparison *comparison, const struct bound_rule *lift)
{
	const char *path = lift->pattern ? path_join(comparison->arena, lift->path, lift->pattern)
					 : lift->path;
	struct change change = { .operation = "write", .witness = path };
	bool allowed[SIDES];
	for (enum side side = OLD; side < SIDES; side++) {
		struct policy policy = comparison->policy[side];
		struct cursor cursor = cursor_at(NULL, policy.matcher, path);
		struct verdict verdict = cursor_decide(&policy, &cursor, OP_ALTER);
		if (!verdict.allowed || !policy.guarded)
			return;
		struct guarded_files guarded = *policy.guarded;
		guarded.made_by_run = made_by_no_run;
		policy.guarded = &guarded;
		const struct bound_rule *guard = guarded_denial(&policy, path);
		allowed[side] = !guard;
		change.rule[side] = guard ? guard : verdict.rule;
		change.access[side] = guard ? "denied" : "allowed";
	}
	if (allowed[OLD] != allowed[NEW])
		diff_note(comparison, allowed[NEW], change);
}

void diff_paths(struct comparison *comparison)
{
	static const struct aspect aspects[] = {
		{ "write", OP_WRITE, WRITE_KINDS | KIND_BIT(RULE_DEVICE), RULE_KINDS },
		{ "read", OP_READ, READ_KINDS | KIND_BIT(RULE_DEVICE), RULE_KINDS },
		/* Unless content is hidden, listing is reading. */
		{ "list", OP_LIST, KIND_BIT(RULE_ALLOW_READ) | LIST_DENIALS, RULE_HIDE_CONTENT },
		{ "connect", OP_CONNECT, SOCKET_KINDS, RULE_KINDS },
		/* Unless sockets are listed, binding is connecting and writing. */
		{ "bind", OP_BIND, SOCKET_KINDS | WRITE_KINDS, RULE_ALLOW_SOCKET },
	};
	for (const struct aspect *each = aspects; each < aspects + COUNT_OF(aspects); each++)
		if (each->needs == RULE_KINDS ||
		    ir_has_rule(comparison->policy[OLD].ir, each->needs) ||
		    ir_has_rule(comparison->policy[NEW].ir, each->needs))
			diff_aspect(comparison, each);
	for (enum side side = OLD; side < SIDES; side++)
		for (size_t i = 0; i < comparison->policy[side].rule_count; i++)
			if (comparison->policy[side].rules[i].kind == RULE_LIFT)
				diff_lift(comparison, &comparison->policy[side].rules[i]);
}
