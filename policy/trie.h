/*
 * The matcher's nodes. A literal name is one edge. A name with wildcards is a chain of tokens, so
 * that a thousand patterns such as "*.x" share their star and cost what one does.
 */
#ifndef LANDSTRIP_TRIE_H
#define LANDSTRIP_TRIE_H

#include "policy/matcher.h"

/* Node 0 is the root, so 0 also stands for "no node". */
enum edge {
	EDGE_NAME,
	EDGE_CHARACTER,
	EDGE_CLASS,
	/* A node has at most one of each of these. */
	EDGE_DEEP, /* "**" */
	EDGE_WILD, /* starts a chain of tokens */
	EDGE_ANY,
	EDGE_STAR,
	EDGE_END, /* ends the chain, and the name */
	EDGE_KINDS
};

struct rule_link {
	const struct bound_rule *rule;
	struct rule_link *next;
};

struct node {
	const char *text; /* of a name or a class */
	struct rule_link *rules;
	const struct bound_rule *denial_below;
	uint32_t length; /* of the text, or the character itself */
	uint32_t parent, sibling;
	uint32_t child[EDGE_KINDS]; /* the latest of each kind; the others are its siblings */
	uint16_t here, below;       /* KIND_BITs of the rules that end here, and further on */
	uint8_t edge;
};

/* Only building changes it, so threads can share it. */
struct trie {
	struct node *nodes;
	size_t node_count;
	uint32_t *table; /* nodes by parent, edge and text */
	size_t table_size;
	const char *last_path; /* of the latest rule */
	uint32_t last_node;    /* where that path ends */
	bool fold_case;
};

struct trie *trie_new(struct arena *arena, bool fold_case);
void trie_add(struct arena *arena, struct trie *trie, const struct bound_rule *rule);
/* For EDGE_CHARACTER, text is NULL and length is the character. */
uint32_t trie_find(const struct trie *trie, uint32_t parent, enum edge edge, const char *text,
		   uint32_t length);

#endif
