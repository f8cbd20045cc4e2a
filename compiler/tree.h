/* The one tree that JSON and YAML are both read into. */
#ifndef LANDSTRIP_TREE_H
#define LANDSTRIP_TREE_H

#include "compiler/report.h"
#include "base/keyset.h"

/* Enough for the keys around a full set of entries; merging holds to the exact limit. */
enum { LIMIT_NODES = LIMIT_ENTRIES + 1000 };

enum node_type { NODE_NULL, NODE_BOOLEAN, NODE_NUMBER, NODE_STRING, NODE_LIST, NODE_OBJECT };

enum node_style {
	STYLE_JSON,
	STYLE_YAML,
	STYLE_BLOCK,  /* YAML's "|": the lines of the text are the file's next lines */
	STYLE_FOLDED, /* YAML joined several lines with spaces */
};

struct member {
	const struct node *key; /* NULL in a list */
	const struct node *value;
};

/* YAML aliases share nodes, so a finished node never changes. */
struct node {
	enum node_type type;
	enum node_style style;
	struct where where;
	/* A string's value. Other YAML scalars have their spelling, so that `- 2024` is a path. */
	const char *text;
	double number; /* also 0 or 1 for a boolean */
	struct member *members;
	size_t count;
};

/* Adds to a list or an object, unless `keys`, which the caller keeps for it, shows a duplicate. */
bool node_add(const struct report *report, struct node *object, struct keyset *keys,
	      struct member member);
/* NULL if there is no such key. */
const struct node *object_get(const struct node *object, const char *key);
/* Compact JSON text. */
const char *node_json(struct arena *arena, const struct node *node);
/* "a list", "a number"... */
const char *node_type_name(const struct node *node);
/* Refuses with "WHAT is a list; it must be WANTED". */
bool refuse_type(const struct report *report, const char *what, const struct node *value,
		 const char *wanted);

/* The whole of a file, or of standard input for NULL. */
bool read_source(const struct report *report, const char *path, struct bytes *bytes);
/* A NUL-terminated UTF-8 copy, without a byte order mark. */
bool decode_source(const struct report *report, const char *name, struct bytes bytes, char **text);

/* Each takes decoded text. The JSON reader blanks parts of it. */
bool read_json(const struct report *report, const char *name, char *text, size_t node_limit,
	       const struct node **root);
bool read_yaml(const struct report *report, const char *name, const char *text,
	       const struct node **root);

#endif
