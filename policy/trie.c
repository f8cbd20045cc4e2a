#include "policy/trie.h"

#include <string.h>

#include "policy/pattern.h"

static uint32_t fold(const struct trie *trie, enum edge edge, char byte)
{
	uint32_t value = (unsigned char)byte;
	return trie->fold_case && edge == EDGE_NAME ? fold_ascii(value) : value;
}

static bool same_text(const struct trie *trie, const struct node *node, const char *text)
{
	for (uint32_t i = 0; text && i < node->length; i++)
		if (fold(trie, node->edge, node->text[i]) != fold(trie, node->edge, text[i]))
			return false;
	return true;
}

static uint32_t *slot_for(const struct trie *trie, uint32_t parent, enum edge edge,
			  const char *text, uint32_t length)
{
	uint64_t hash = ((uint64_t)parent << 32 | length << 3 | edge) * 0x9e3779b97f4a7c15U;
	for (uint32_t i = 0; text && i < length; i++)
		hash = (hash ^ fold(trie, edge, text[i])) * 0x100000001b3U;
	hash = (hash ^ hash >> 32) * 0x9e3779b97f4a7c15U;

	for (size_t i = (size_t)(hash >> 32);; i++) {
		uint32_t *slot = &trie->table[i & (trie->table_size - 1)];
		const struct node *node = &trie->nodes[*slot];
		if (!*slot || (node->parent == parent && node->edge == edge &&
			       node->length == length && same_text(trie, node, text)))
			return slot;
	}
}

uint32_t trie_find(const struct trie *trie, uint32_t parent, enum edge edge, const char *text,
		   uint32_t length)
{
	if (!trie->nodes[parent].child[edge])
		return 0;
	return *slot_for(trie, parent, edge, text, length);
}

static void grow_table(struct arena *arena, struct trie *trie)
{
	trie->table_size = trie->table_size ? trie->table_size * 4 : 128;
	trie->table = arena_array(arena, uint32_t, trie->table_size);
	for (uint32_t i = 1; i < trie->node_count; i++) {
		const struct node *node = &trie->nodes[i];
		*slot_for(trie, node->parent, node->edge, node->text, node->length) = i;
	}
}

static uint32_t add_edge(struct arena *arena, struct trie *trie, uint32_t parent, enum edge edge,
			 const char *text, size_t length)
{
	if (trie->node_count * 2 > trie->table_size)
		grow_table(arena, trie);
	uint32_t *slot = slot_for(trie, parent, edge, text, (uint32_t)length);
	if (*slot)
		return *slot;

	*slot = (uint32_t)trie->node_count;
	struct node made = { .text = text,
			     .length = (uint32_t)length,
			     .parent = parent,
			     .sibling = trie->nodes[parent].child[edge],
			     .edge = (uint8_t)edge };
	*arena_push(arena, trie->nodes, trie->node_count) = made;
	trie->nodes[parent].child[edge] = *slot;
	return *slot;
}

static uint32_t add_token(struct arena *arena, struct trie *trie, uint32_t node,
			  struct pattern_token token)
{
	switch (token.type) {
	case TOKEN_STAR:
		if (trie->nodes[node].edge == EDGE_STAR)
			return node;
		return add_edge(arena, trie, node, EDGE_STAR, NULL, 0);
	case TOKEN_ANY:
		return add_edge(arena, trie, node, EDGE_ANY, NULL, 0);
	case TOKEN_CLASS:
		return add_edge(arena, trie, node, EDGE_CLASS, token.text, token.length);
	default:
		return add_edge(arena, trie, node, EDGE_CHARACTER, NULL,
				trie->fold_case ? fold_ascii(token.character) : token.character);
	}
}

static uint32_t add_pattern_name(struct arena *arena, struct trie *trie, uint32_t node,
				 const char *name, size_t length)
{
	if (length == 2 && !memcmp(name, "**", 2)) {
		if (trie->nodes[node].edge == EDGE_DEEP)
			return node;
		return add_edge(arena, trie, node, EDGE_DEEP, NULL, 0);
	}
	if (strcspn(name, "*?[") >= length)
		return add_edge(arena, trie, node, EDGE_NAME, name, length);

	node = add_edge(arena, trie, node, EDGE_WILD, NULL, 0);
	for (const char *at = name; at < name + length;)
		node = add_token(arena, trie, node, pattern_next(&at, name + length));
	return add_edge(arena, trie, node, EDGE_END, NULL, 0);
}

static uint32_t add_names(struct arena *arena, struct trie *trie, uint32_t node, const char *names,
			  bool literal)
{
	for (size_t length; names && *(names += strspn(names, "/")); names += length) {
		length = strcspn(names, "/");
		node = literal ? add_edge(arena, trie, node, EDGE_NAME, names, length)
			       : add_pattern_name(arena, trie, node, names, length);
	}
	return node;
}

/* Most paths start as the one before them does, and those names need no second search. */
static uint32_t add_path(struct arena *arena, struct trie *trie, const char *path)
{
	size_t shared = 0;
	for (size_t i = 0; path[i] && path[i] == trie->last_path[i]; i++)
		shared = path[i] == '/' ? i : shared;
	uint32_t node = trie->last_node;
	for (const char *at = trie->last_path + shared; *at; at++)
		if (*at != '/' && (at[1] == '/' || !at[1]))
			node = trie->nodes[node].parent;
	trie->last_path = path;
	return trie->last_node = add_names(arena, trie, node, path + shared, true);
}

static void tell_ancestors(struct trie *trie, uint32_t index, const struct bound_rule *rule)
{
	bool pins = !rule->glob && rule_is_denial(rule->kind);
	while (index) {
		index = trie->nodes[index].parent;
		struct node *node = &trie->nodes[index];
		node->below |= (uint16_t)KIND_BIT(rule->kind);
		if (pins && (!node->denial_below || rule_is_final(rule->kind)))
			node->denial_below = rule;
	}
}

void trie_add(struct arena *arena, struct trie *trie, const struct bound_rule *rule)
{
	uint32_t index =
		add_names(arena, trie, add_path(arena, trie, rule->path), rule->pattern, false);

	/* A twin can never decide anything, and a long list here would slow every decision. */
	struct rule_link **link = &trie->nodes[index].rules;
	for (; *link; link = &(*link)->next)
		if ((*link)->rule->kind == rule->kind && (*link)->rule->glob == rule->glob &&
		    (*link)->rule->liftable == rule->liftable)
			return;
	*link = arena_new(arena, struct rule_link);
	(*link)->rule = rule;
	trie->nodes[index].here |= (uint16_t)KIND_BIT(rule->kind);
	tell_ancestors(trie, index, rule);
}

struct trie *trie_new(struct arena *arena, bool fold_case)
{
	struct trie *trie = arena_new(arena, struct trie);
	trie->fold_case = fold_case;
	trie->last_path = "";
	(void)arena_push(arena, trie->nodes, trie->node_count);
	grow_table(arena, trie);
	return trie;
}
