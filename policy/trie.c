#include "policy/trie.h"

#include <string.h>

#include "policy/pattern.h"

static uint32_t fold(const struct matcher *matcher, enum edge edge, char byte)
{
	uint32_t value = (unsigned char)byte;
	return matcher->fold_case && edge == EDGE_NAME ? fold_ascii(value) : value;
}

static bool same_text(const struct matcher *matcher, const struct node *node, const char *text)
{
	for (uint32_t i = 0; text && i < node->length; i++)
		if (fold(matcher, node->edge, node->text[i]) != fold(matcher, node->edge, text[i]))
			return false;
	return true;
}

static uint32_t *slot_for(const struct matcher *matcher, uint32_t parent, enum edge edge,
			  const char *text, uint32_t length)
{
	uint64_t hash = ((uint64_t)parent << 32 | length << 3 | edge) * 0x9e3779b97f4a7c15U;
	for (uint32_t i = 0; text && i < length; i++)
		hash = (hash ^ fold(matcher, edge, text[i])) * 0x100000001b3U;
	hash = (hash ^ hash >> 32) * 0x9e3779b97f4a7c15U;

	for (size_t i = (size_t)(hash >> 32);; i++) {
		uint32_t *slot = &matcher->table[i & (matcher->table_size - 1)];
		const struct node *node = &matcher->nodes[*slot];
		if (!*slot || (node->parent == parent && node->edge == edge &&
			       node->length == length && same_text(matcher, node, text)))
			return slot;
	}
}

uint32_t trie_find(const struct matcher *matcher, uint32_t parent, enum edge edge, const char *text,
		   uint32_t length)
{
	if (!matcher->nodes[parent].child[edge])
		return 0;
	return *slot_for(matcher, parent, edge, text, length);
}

static void grow_table(struct arena *arena, struct matcher *matcher)
{
	matcher->table_size = matcher->table_size ? matcher->table_size * 4 : 128;
	matcher->table = arena_array(arena, uint32_t, matcher->table_size);
	for (uint32_t i = 1; i < matcher->node_count; i++) {
		const struct node *node = &matcher->nodes[i];
		*slot_for(matcher, node->parent, node->edge, node->text, node->length) = i;
	}
}

static uint32_t add_edge(struct arena *arena, struct matcher *matcher, uint32_t parent,
			 enum edge edge, const char *text, size_t length)
{
	if (matcher->node_count * 2 > matcher->table_size)
		grow_table(arena, matcher);
	uint32_t *slot = slot_for(matcher, parent, edge, text, (uint32_t)length);
	if (*slot)
		return *slot;

	*slot = (uint32_t)matcher->node_count;
	struct node made = { .text = text,
			     .length = (uint32_t)length,
			     .parent = parent,
			     .sibling = matcher->nodes[parent].child[edge],
			     .edge = (uint8_t)edge };
	*arena_push(arena, matcher->nodes, matcher->node_count) = made;
	matcher->nodes[parent].child[edge] = *slot;
	return *slot;
}

static uint32_t add_token(struct arena *arena, struct matcher *matcher, uint32_t node,
			  struct pattern_token token)
{
	switch (token.type) {
	case TOKEN_STAR:
		if (matcher->nodes[node].edge == EDGE_STAR)
			return node;
		return add_edge(arena, matcher, node, EDGE_STAR, NULL, 0);
	case TOKEN_ANY:
		return add_edge(arena, matcher, node, EDGE_ANY, NULL, 0);
	case TOKEN_CLASS:
		return add_edge(arena, matcher, node, EDGE_CLASS, token.text, token.length);
	default:
		return add_edge(arena, matcher, node, EDGE_CHARACTER, NULL,
				matcher->fold_case ? fold_ascii(token.character) : token.character);
	}
}

static uint32_t add_pattern_name(struct arena *arena, struct matcher *matcher, uint32_t node,
				 const char *name, size_t length)
{
	if (length == 2 && !memcmp(name, "**", 2)) {
		if (matcher->nodes[node].edge == EDGE_DEEP)
			return node;
		return add_edge(arena, matcher, node, EDGE_DEEP, NULL, 0);
	}
	if (strcspn(name, "*?[") >= length)
		return add_edge(arena, matcher, node, EDGE_NAME, name, length);

	node = add_edge(arena, matcher, node, EDGE_WILD, NULL, 0);
	for (const char *at = name; at < name + length;)
		node = add_token(arena, matcher, node, pattern_next(&at, name + length));
	return add_edge(arena, matcher, node, EDGE_END, NULL, 0);
}

static uint32_t add_names(struct arena *arena, struct matcher *matcher, uint32_t node,
			  const char *names, bool literal)
{
	for (size_t length; names && *(names += strspn(names, "/")); names += length) {
		length = strcspn(names, "/");
		node = literal ? add_edge(arena, matcher, node, EDGE_NAME, names, length)
			       : add_pattern_name(arena, matcher, node, names, length);
	}
	return node;
}

static void tell_ancestors(struct matcher *matcher, uint32_t index, const struct bound_rule *rule)
{
	bool pins = !rule->glob && rule_is_denial(rule->kind);
	while (index) {
		index = matcher->nodes[index].parent;
		struct node *node = &matcher->nodes[index];
		node->below |= (uint16_t)KIND_BIT(rule->kind);
		if (pins && (!node->denial_below || rule_is_final(rule->kind)))
			node->denial_below = rule;
	}
}

static void add_rule(struct arena *arena, struct matcher *matcher, const struct bound_rule *rule)
{
	uint32_t index = add_names(arena, matcher, 0, rule->path, true);
	index = add_names(arena, matcher, index, rule->pattern, false);

	/* A twin can never decide anything, and a long list here would slow every decision. */
	struct rule_link **link = &matcher->nodes[index].rules;
	for (; *link; link = &(*link)->next)
		if ((*link)->rule->kind == rule->kind && (*link)->rule->glob == rule->glob)
			return;
	*link = arena_new(arena, struct rule_link);
	(*link)->rule = rule;
	matcher->nodes[index].here |= (uint16_t)KIND_BIT(rule->kind);
	tell_ancestors(matcher, index, rule);
}

void matcher_add(struct arena *arena, struct matcher *matcher, const struct bound_rule *rules,
		 size_t count)
{
	for (size_t i = 0; i < count; i++)
		add_rule(arena, matcher, &rules[i]);
	for (size_t i = 0; i < COUNT_OF(matcher->working); i++)
		matcher->working[i] = arena_array(arena, uint32_t, matcher->node_count);
}

struct matcher *matcher_build(struct arena *arena, const struct bound_rule *rules, size_t count,
			      bool fold_case)
{
	struct matcher *matcher = arena_new(arena, struct matcher);
	matcher->fold_case = fold_case;
	(void)arena_push(arena, matcher->nodes, matcher->node_count);
	grow_table(arena, matcher);
	matcher_add(arena, matcher, rules, count);
	return matcher;
}
