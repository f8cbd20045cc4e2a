/* The syntax of globs. Tokens double as the nodes of the tree, so nothing here allocates. */
#ifndef LANDSTRIP_GLOB_H
#define LANDSTRIP_GLOB_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum glob_type {
	GLOB_END,
	GLOB_TEXT,
	GLOB_SLASH,
	GLOB_STAR,
	GLOB_ANY,
	GLOB_CLASS,
	GLOB_OPEN,
	GLOB_COMMA,
	GLOB_CLOSE,
};

struct glob_node;

/* Nodes that follow one another, and how many ways their braces expand (at most UINT32_MAX). */
struct glob_sequence {
	struct glob_node *first, *last;
	uint32_t ways;
};

struct glob_node {
	enum glob_type type;
	const char *text;
	size_t length;
	struct glob_node *next; /* in its sequence */
	/* "{" and "," each start one alternative, and lead to the comma that starts the next. */
	struct glob_sequence body;
	struct glob_node *other;
	uint32_t ways;           /* of a "{": over all its alternatives */
	struct glob_node *owner; /* the "{" that was open before this token */
	bool closed, has_comma;  /* of a "{" */
};

struct glob {
	struct glob_sequence root;
	unsigned depth;    /* of braces */
	bool has_wildcard; /* "*" or "?" */
	bool has_class, has_named_class;
	bool open_bracket, open_choice; /* a "[", or a "{" with commas, that nothing closes */
};

/* How many nodes glob_scan may need for this text. */
size_t glob_capacity(const char *text);
/*
 * Fills zeroed nodes, up to a GLOB_END, and all of a zeroed glob but its root. As in a shell,
 * brackets and braces that enclose no choice are text.
 */
void glob_scan(const char *text, struct glob_node *nodes, struct glob *glob);
bool glob_parse(struct glob_node *nodes, struct glob *glob);

#endif
