/* Runs the automaton that trie.c builds. */
#include <string.h>

#include "policy/pattern.h"
#include "policy/trie.h"

struct matcher {
	struct trie *trie;
	uint32_t *marks;     /* one for each node */
	uint32_t generation; /* a node marked with it is already in the set being built */
	/* Each can hold every node: two sets between names, and two within a name. */
	uint32_t *working[4];
};

static void make_room(struct arena *arena, struct matcher *matcher)
{
	size_t count = matcher->trie->node_count;
	matcher->marks = arena_array(arena, uint32_t, count);
	for (size_t i = 0; i < COUNT_OF(matcher->working); i++)
		matcher->working[i] = arena_array(arena, uint32_t, count);
}

void matcher_add(struct arena *arena, struct matcher *matcher, const struct bound_rule *rules,
		 size_t count)
{
	for (size_t i = 0; i < count; i++)
		trie_add(arena, matcher->trie, &rules[i]);
	make_room(arena, matcher);
}

struct matcher *matcher_build(struct arena *arena, const struct bound_rule *rules, size_t count,
			      bool fold_case)
{
	struct matcher *matcher = arena_new(arena, struct matcher);
	matcher->trie = trie_new(arena, fold_case);
	matcher_add(arena, matcher, rules, count);
	return matcher;
}

void policy_rebuild(struct arena *arena, struct policy *policy)
{
	policy->matcher =
		matcher_build(arena, policy->rules, policy->rule_count, policy->place.fold_case);
}

struct policy policy_for_thread(struct arena *arena, const struct policy *policy)
{
	struct policy own = *policy;
	own.matcher = arena_new(arena, struct matcher);
	own.matcher->trie = policy->matcher->trie;
	make_room(arena, own.matcher);
	return own;
}

struct set {
	uint32_t *nodes;
	uint32_t count;
};

static struct set set_begin(struct matcher *matcher, uint32_t *buffer)
{
	if (++matcher->generation == 0) {
		for (size_t i = 0; i < matcher->trie->node_count; i++)
			matcher->marks[i] = 0;
		matcher->generation = 1;
	}
	return (struct set){ .nodes = buffer };
}

/* A star may match nothing, so reaching a node also reaches the star after it. */
static void add_token(struct matcher *matcher, struct set *set, uint32_t index)
{
	while (index && matcher->marks[index] != matcher->generation) {
		matcher->marks[index] = matcher->generation;
		set->nodes[set->count++] = index;
		index = matcher->trie->nodes[index].child[EDGE_STAR];
	}
}

static void step_token(struct matcher *matcher, struct set *next, uint32_t index, uint32_t c)
{
	const struct node *node = &matcher->trie->nodes[index];
	if (node->edge == EDGE_STAR)
		add_token(matcher, next, index);
	add_token(matcher, next, node->child[EDGE_ANY]);
	add_token(matcher, next, trie_find(matcher->trie, index, EDGE_CHARACTER, NULL, c));
	for (uint32_t i = node->child[EDGE_CLASS]; i; i = matcher->trie->nodes[i].sibling)
		if (pattern_class_has(matcher->trie->nodes[i].text, matcher->trie->nodes[i].length,
				      c, matcher->trie->fold_case))
			add_token(matcher, next, i);
}

/* The tokens reached once the whole name has been read. */
static struct set match_tokens(struct matcher *matcher, const struct cursor *from, const char *name,
			       const char *end)
{
	struct set now = set_begin(matcher, matcher->working[2]);
	uint32_t *spare = matcher->working[3];
	for (uint32_t i = 0; i < from->node_count; i++)
		add_token(matcher, &now, matcher->trie->nodes[from->nodes[i]].child[EDGE_WILD]);

	while (name < end && now.count) {
		uint32_t c = utf8_next(&name, end);
		struct set next = set_begin(matcher, spare);
		for (uint32_t i = 0; i < now.count; i++)
			step_token(matcher, &next, now.nodes[i],
				   matcher->trie->fold_case ? fold_ascii(c) : c);
		spare = now.nodes;
		now = next;
	}
	return now;
}

/* A trailing "**" matches afresh at every depth. */
static unsigned kinds_after(const struct node *node)
{
	return node->below | (node->edge == EDGE_DEEP ? node->here : 0U);
}

/* Among read rules of one depth: a concrete allow, a concrete deny, a glob deny, a glob allow. */
static int read_rank(const struct bound_rule *rule)
{
	bool allow = rule->kind == RULE_ALLOW_READ;
	if (rule->glob)
		return allow ? 1 : 2;
	return allow ? 4 : 3;
}

struct arrival {
	struct cursor cursor;
	struct set set;
	int read_rank, list_rank;
	bool lifts;
};

static void compete(const struct bound_rule *rule, const struct bound_rule **winner, int *rank)
{
	if (read_rank(rule) <= *rank)
		return;
	*rank = read_rank(rule);
	*winner = rule;
}

static void cover(const struct bound_rule **covering, const struct bound_rule *rule)
{
	if (!*covering || !rule->glob || (*covering)->glob)
		*covering = rule;
}

static void note_match(struct arrival *arrival, const struct bound_rule *rule)
{
	struct cursor *cursor = &arrival->cursor;
	cover(&cursor->covering[rule->kind], rule);
	if (rule->kind == RULE_DENY_WRITE && !rule->liftable)
		cover(&cursor->firm_denial, rule);
	arrival->lifts |= rule->kind == RULE_LIFT;
	if (rule->kind == RULE_ALLOW_SOCKET && !rule->glob)
		cursor->socket_named = true;
	bool on_listing = rule->kind == RULE_ALLOW_READ || rule->kind == RULE_DENY_READ;
	if (on_listing)
		compete(rule, &cursor->list, &arrival->list_rank);
	if (on_listing || rule->kind == RULE_HIDE_CONTENT)
		compete(rule, &cursor->read, &arrival->read_rank);
}

static void reach(struct matcher *matcher, struct arrival *arrival, uint32_t index)
{
	do {
		const struct node *node = &matcher->trie->nodes[index];
		if (matcher->marks[index] == matcher->generation)
			return;
		matcher->marks[index] = matcher->generation;
		for (const struct rule_link *link = node->rules; link; link = link->next)
			note_match(arrival, link->rule);
		if (kinds_after(node))
			arrival->set.nodes[arrival->set.count++] = index;
		index = node->child[EDGE_DEEP];
	} while (index);
}

static struct cursor settle(struct arena *arena, struct arrival *arrival)
{
	uint32_t *nodes = arrival->set.nodes;
	if (arena)
		nodes = memcpy(arena_array(arena, uint32_t, arrival->set.count), nodes,
			       arrival->set.count * sizeof(*nodes));
	if (arrival->lifts)
		arrival->cursor.covering[RULE_DENY_WRITE] = arrival->cursor.firm_denial;
	arrival->cursor.nodes = nodes;
	arrival->cursor.node_count = arrival->set.count;
	return arrival->cursor;
}

struct cursor cursor_step(struct arena *arena, struct matcher *matcher, const struct cursor *from,
			  const char *name, size_t length)
{
	struct set tokens = match_tokens(matcher, from, name, name + length);
	struct arrival arrival = { .cursor = *from };
	arrival.cursor.socket_named = false;
	arrival.set = set_begin(matcher, matcher->working[from->nodes == matcher->working[0]]);

	for (uint32_t i = 0; i < from->node_count; i++) {
		uint32_t index = from->nodes[i];
		uint32_t named = trie_find(matcher->trie, index, EDGE_NAME, name, (uint32_t)length);
		if (named)
			reach(matcher, &arrival, named);
		if (matcher->trie->nodes[index].edge == EDGE_DEEP)
			reach(matcher, &arrival, index);
	}
	for (uint32_t i = 0; i < tokens.count; i++) {
		uint32_t end = matcher->trie->nodes[tokens.nodes[i]].child[EDGE_END];
		if (end)
			reach(matcher, &arrival, end);
	}
	return settle(arena, &arrival);
}

struct cursor cursor_at(struct arena *arena, struct matcher *matcher, const char *path)
{
	struct arrival root = { .set = set_begin(matcher, matcher->working[0]) };
	reach(matcher, &root, 0);
	struct cursor cursor = settle(arena, &root);
	for (size_t length; *(path += strspn(path, "/")); path += length) {
		length = strcspn(path, "/");
		cursor = cursor_step(arena, matcher, &cursor, path, length);
	}
	return cursor;
}

unsigned cursor_kinds_below(const struct matcher *matcher, const struct cursor *cursor)
{
	unsigned kinds = 0;
	for (uint32_t i = 0; i < cursor->node_count; i++)
		kinds |= kinds_after(&matcher->trie->nodes[cursor->nodes[i]]);
	return kinds;
}

unsigned cursor_wild_kinds_below(const struct matcher *matcher, const struct cursor *cursor)
{
	unsigned kinds = 0;
	for (uint32_t i = 0; i < cursor->node_count; i++) {
		const struct node *node = &matcher->trie->nodes[cursor->nodes[i]];
		if (node->edge == EDGE_DEEP)
			kinds |= kinds_after(node);
		if (node->child[EDGE_WILD])
			kinds |= matcher->trie->nodes[node->child[EDGE_WILD]].below;
	}
	return kinds;
}

struct strings cursor_next_names(struct arena *arena, const struct matcher *matcher,
				 const struct cursor *cursor, unsigned kinds)
{
	struct strings names = { 0 };
	for (uint32_t i = 0; i < cursor->node_count; i++) {
		uint32_t index = matcher->trie->nodes[cursor->nodes[i]].child[EDGE_NAME];
		for (; index; index = matcher->trie->nodes[index].sibling) {
			const struct node *node = &matcher->trie->nodes[index];
			if ((node->here | node->below) & kinds)
				strings_add(arena, &names,
					    arena_strndup(arena, node->text, node->length));
		}
	}
	return names;
}

const struct bound_rule *cursor_denial_below(const struct matcher *matcher,
					     const struct cursor *cursor)
{
	const struct bound_rule *found = NULL;
	for (uint32_t i = 0; i < cursor->node_count; i++) {
		const struct bound_rule *rule = matcher->trie->nodes[cursor->nodes[i]].denial_below;
		if (rule && (!found || rule_is_final(rule->kind)))
			found = rule;
	}
	return found;
}

static bool has_node(const struct cursor *cursor, uint32_t index)
{
	for (uint32_t i = 0; i < cursor->node_count; i++)
		if (cursor->nodes[i] == index)
			return true;
	return false;
}

static bool nodes_within(const struct matcher *matcher, const struct cursor *a,
			 const struct cursor *b, unsigned kinds)
{
	for (uint32_t i = 0; i < a->node_count; i++)
		if ((kinds_after(&matcher->trie->nodes[a->nodes[i]]) & kinds) &&
		    !has_node(b, a->nodes[i]))
			return false;
	return true;
}

bool cursor_same_nodes(const struct matcher *matcher, const struct cursor *a,
		       const struct cursor *b, unsigned kinds)
{
	return nodes_within(matcher, a, b, kinds) && nodes_within(matcher, b, a, kinds);
}
