/* YAML through libyaml's events. Aliases share their node, but count as if they were copies. */
#include "compiler/tree.h"

#include <stdlib.h>
#include <string.h>
#include <yaml.h>

#include "grammar/words.h"

#define CORE_TAG "tag:yaml.org,2002:"
#define NO_BREAK_SPACE "\xc2\xa0"

enum { LIMIT_DIRECTIVES = 64 };

/* What a reader of the expanded document would have to get through. */
struct weight {
	size_t nodes, bytes;
};

struct anchored {
	const struct node *node; /* NULL while it is still being read */
	struct weight weight;
	size_t height;
};

struct reader {
	const struct report *report;
	const char *name, *text;
	yaml_parser_t parser;
	yaml_event_t event;
	struct weight total;
	size_t depth, deepest;
	struct keyset anchors; /* for each name, a pointer to its latest struct anchored */
};

static const struct node *read_node(struct reader *reader);

static struct where place_of(const struct reader *reader, yaml_mark_t mark)
{
	return (struct where){ reader->name, (uint32_t)mark.line + 1, (uint32_t)mark.column + 1 };
}

static struct where here(const struct reader *reader)
{
	return place_of(reader, reader->event.start_mark);
}

static bool refuse_syntax(const struct reader *reader)
{
	const yaml_parser_t *parser = &reader->parser;
	const char *context = parser->context ? parser->context : "";
	const char *remedy = "check the indentation (spaces, not tabs) and the quotes";
	struct where where = place_of(reader, parser->problem_mark);
	if (parser->error == YAML_MEMORY_ERROR || !parser->problem)
		return fail(reader->report->failure, CODE_INTERNAL_ERROR, "out of memory");
	if (parser->error == YAML_READER_ERROR) {
		where = (struct where){ reader->name, 1, 1 };
		where_advance(&where, reader->text, reader->text + parser->problem_offset);
		remedy = "remove the character";
	} else if (strstr(context, "alias")) {
		remedy = "put a glob that starts with * in quotes";
	} else if (strstr(context, "parsing a quoted scalar")) {
		remedy = "put text with backslashes in single quotes";
	} else if (strstr(reader->text, NO_BREAK_SPACE)) {
		struct where space = { reader->name, 1, 1 };
		where_advance(&space, reader->text, strstr(reader->text, NO_BREAK_SPACE));
		remedy = arena_printf(
			reader->report->arena,
			"line %u has a no-break space, which YAML takes for a letter; retype it",
			(unsigned)space.line);
	} else if (strstr(context, "simple key")) {
		where = place_of(reader, parser->context_mark);
		remedy = "write key: value, with a space after the colon";
	}
	return refuse(reader->report, where, "this is not valid YAML: %s%s%s; %s", parser->problem,
		      *context ? " " : "", context, remedy);
}

static bool advance(struct reader *reader)
{
	yaml_event_delete(&reader->event);
	return yaml_parser_parse(&reader->parser, &reader->event) || refuse_syntax(reader);
}

static bool check_limits(struct reader *reader, struct weight weight, size_t height)
{
	reader->total.nodes += weight.nodes;
	reader->total.bytes += weight.bytes;
	if (reader->depth + height > reader->deepest)
		reader->deepest = reader->depth + height;
	if (reader->deepest > LIMIT_NESTING)
		return refuse_nesting(reader->report, here(reader));
	if (reader->total.nodes > LIMIT_NODES)
		return refuse_entries(reader->report, here(reader));
	/* Twice the limit of a file, as UTF-16 and escapes can grow on the way to UTF-8. */
	if (reader->total.bytes > 2 * (size_t)LIMIT_FILE_BYTES)
		return refuse_as(reader->report, CODE_POLICY_LIMIT_EXCEEDED, here(reader),
				 "with its aliases expanded the file is over the limit of 8 MiB; "
				 "use fewer of them");
	return true;
}

static bool check_tag(const struct reader *reader, const yaml_char_t *tag)
{
	static const char *const known[] = { CORE_TAG "str", CORE_TAG "seq",  CORE_TAG "map",
					     CORE_TAG "int", CORE_TAG "bool", CORE_TAG "null" };
	return !tag || strings_have(STRINGS_OF(known), (const char *)tag) ||
	       refuse(reader->report, here(reader),
		      "the YAML tag %s means nothing here; remove it, or put a path that "
		      "starts with ! in quotes",
		      quoted(reader->report->arena, (const char *)tag));
}

static struct node *new_node(struct reader *reader, enum node_type type)
{
	struct node *node = arena_new(reader->report->arena, struct node);
	*node = (struct node){ .type = type, .style = STYLE_YAML, .where = here(reader) };
	return node;
}

static void resolve_plain(struct node *node)
{
	static const enum node_type types[] = {
		[PLAIN_TEXT] = NODE_STRING,    [PLAIN_NULL] = NODE_NULL,
		[PLAIN_TRUE] = NODE_BOOLEAN,   [PLAIN_FALSE] = NODE_BOOLEAN,
		[PLAIN_INTEGER] = NODE_NUMBER, [PLAIN_NUMBER] = NODE_NUMBER,
	};
	enum plain_word word = scan_plain_word(node->text);
	node->type = types[word];
	/* YAML versions disagree on numbers such as 0100, so those get no value. */
	node->number =
		word == PLAIN_INTEGER ? (double)strtoul(node->text, NULL, 10) : word == PLAIN_TRUE;
}

static enum node_style style_of(const yaml_event_t *event)
{
	size_t lines = event->end_mark.line - event->start_mark.line;
	yaml_scalar_style_t style = event->data.scalar.style;
	if (style == YAML_LITERAL_SCALAR_STYLE)
		return STYLE_BLOCK;
	bool folds = style == YAML_FOLDED_SCALAR_STYLE
			     ? lines + (event->end_mark.column > 0) > 2
			     : style == YAML_PLAIN_SCALAR_STYLE && lines > 0;
	return folds && strchr((const char *)event->data.scalar.value, ' ') ? STYLE_FOLDED
									    : STYLE_YAML;
}

static const struct node *read_scalar(struct reader *reader)
{
	const yaml_event_t *event = &reader->event;
	const char *value = (const char *)event->data.scalar.value;
	const char *tag = (const char *)event->data.scalar.tag;
	size_t length = event->data.scalar.length;
	if (!check_tag(reader, event->data.scalar.tag) ||
	    !check_limits(reader, (struct weight){ .bytes = length }, 0))
		return NULL;
	if (strlen(value) != length) {
		refuse_nul(reader->report, here(reader));
		return NULL;
	}
	struct node *node = new_node(reader, NODE_STRING);
	node->text = arena_strndup(reader->report->arena, value, length);
	node->style = style_of(event);
	if (tag ? strcmp(tag, CORE_TAG "str") != 0
		: event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE)
		resolve_plain(node);
	return node;
}

static struct anchored **anchor_named(struct reader *reader, const char *name)
{
	return keyset_value(&reader->anchors, name, strlen(name), sizeof(struct anchored *));
}

static const struct node *read_alias(struct reader *reader)
{
	const char *name = (const char *)reader->event.data.alias.anchor;
	const struct anchored *anchored = *anchor_named(reader, name);
	if (!anchored || !anchored->node) {
		refuse(reader->report, here(reader),
		       "no finished anchor is named %s; define it first, or put a glob that "
		       "starts with * in quotes",
		       quoted(reader->report->arena, name));
		return NULL;
	}
	return check_limits(reader, anchored->weight, anchored->height) ? anchored->node : NULL;
}

static bool merge_object(struct reader *reader, struct node *object, struct keyset *keys,
			 const struct node *from)
{
	if (from->type != NODE_OBJECT)
		return refuse(reader->report, from->where,
			      "<< merges objects, and this is %s; give it the alias of an object",
			      node_type_name(from));
	for (size_t i = 0; i < from->count; i++)
		if (!keyset_has_text(keys, from->members[i].key->text) &&
		    !node_add(reader->report, object, keys, from->members[i]))
			return false;
	return true;
}

/* As YAML defines "<<": the object's own keys win, and then the earlier of the merged ones. */
static bool apply_merge_key(struct reader *reader, struct node *object)
{
	const struct node *merged = object_get(object, "<<");
	if (!merged)
		return true;
	struct node own = *object;
	struct keyset keys = { .arena = reader->report->arena };
	object->count = 0;
	for (size_t i = 0; i < own.count; i++)
		if (strcmp(own.members[i].key->text, "<<") != 0 &&
		    !node_add(reader->report, object, &keys, own.members[i]))
			return false;
	if (merged->type != NODE_LIST)
		return merge_object(reader, object, &keys, merged);
	for (size_t i = 0; i < merged->count; i++)
		if (!merge_object(reader, object, &keys, merged->members[i].value))
			return false;
	return true;
}

/* NOLINTBEGIN(misc-no-recursion): check_limits bounds the depth */

static bool read_member(struct reader *reader, struct node *parent, struct keyset *keys)
{
	if (!check_limits(reader, (struct weight){ .nodes = 1 }, 0))
		return false;
	const struct node *first = read_node(reader);
	if (!first)
		return false;
	if (parent->type == NODE_LIST)
		return node_add(reader->report, parent, keys, (struct member){ NULL, first });
	if (!first->text)
		return refuse(reader->report, first->where,
			      "a key cannot be %s; put text with brackets or braces in quotes",
			      node_type_name(first));
	const struct node *value = advance(reader) ? read_node(reader) : NULL;
	return value && node_add(reader->report, parent, keys, (struct member){ first, value });
}

static const struct node *read_container(struct reader *reader, enum node_type type,
					 const yaml_char_t *tag)
{
	yaml_event_type_t end =
		type == NODE_LIST ? YAML_SEQUENCE_END_EVENT : YAML_MAPPING_END_EVENT;
	struct node *node = new_node(reader, type);
	struct keyset keys = { .arena = reader->report->arena };
	if (!check_tag(reader, tag) || !check_limits(reader, (struct weight){ 0 }, 1))
		return NULL;
	reader->depth++;
	while (advance(reader)) {
		if (reader->event.type == end) {
			reader->depth--;
			return apply_merge_key(reader, node) ? node : NULL;
		}
		if (!read_member(reader, node, &keys))
			break;
	}
	return NULL;
}

static const struct node *read_content(struct reader *reader)
{
	const yaml_event_t *event = &reader->event;
	if (event->type == YAML_SEQUENCE_START_EVENT)
		return read_container(reader, NODE_LIST, event->data.sequence_start.tag);
	if (event->type == YAML_MAPPING_START_EVENT)
		return read_container(reader, NODE_OBJECT, event->data.mapping_start.tag);
	return event->type == YAML_ALIAS_EVENT ? read_alias(reader) : read_scalar(reader);
}

static const struct node *read_anchored(struct reader *reader, const char *name)
{
	struct weight before = reader->total;
	size_t deepest = reader->deepest;
	struct anchored *anchored = arena_new(reader->report->arena, struct anchored);
	*anchor_named(reader, name) = anchored;

	reader->deepest = reader->depth;
	const struct node *node = read_content(reader);
	*anchored = (struct anchored){
		.node = node,
		.weight = { reader->total.nodes - before.nodes,
			    reader->total.bytes - before.bytes },
		.height = reader->deepest - reader->depth,
	};
	if (deepest > reader->deepest)
		reader->deepest = deepest;
	return node;
}

/* Reads the node that starts at the current event, and stops on its last event. */
static const struct node *read_node(struct reader *reader)
{
	const yaml_event_t *event = &reader->event;
	const yaml_char_t *anchor = NULL;
	if (event->type == YAML_SCALAR_EVENT)
		anchor = event->data.scalar.anchor;
	else if (event->type == YAML_SEQUENCE_START_EVENT)
		anchor = event->data.sequence_start.anchor;
	else if (event->type == YAML_MAPPING_START_EVENT)
		anchor = event->data.mapping_start.anchor;
	return anchor ? read_anchored(reader, (const char *)anchor) : read_content(reader);
}

/* NOLINTEND(misc-no-recursion) */

/* Documents with nothing in them, as a stray "---" makes, do not count. */
static bool read_document(struct reader *reader, const struct node **root)
{
	if (!advance(reader) || !check_limits(reader, (struct weight){ .nodes = 1 }, 0))
		return false;
	const struct node *node = read_node(reader);
	if (!node || node->type == NODE_NULL)
		return node != NULL;
	if (*root)
		return refuse(reader->report, node->where,
			      "a second YAML document starts here; merge the two, or give each a "
			      "file and a -p of its own");
	*root = node;
	return true;
}

static bool read_stream(struct reader *reader, const struct node **root)
{
	*root = NULL;
	while (advance(reader)) {
		if (reader->event.type == YAML_STREAM_END_EVENT)
			return *root ||
			       refuse_empty(reader->report, (struct where){ .name = reader->name });
		if (reader->event.type == YAML_DOCUMENT_START_EVENT && !read_document(reader, root))
			break;
	}
	return false;
}

/* libyaml compares each directive with all before it, and says nothing until it has them all. */
static bool check_directives(const struct report *report, const char *name, const char *text)
{
	size_t count = 0;
	for (const char *at = text; *at; at++)
		count += *at == '%' &&
			 (strncmp(at, "%TAG ", 5) == 0 || strncmp(at, "%TAG\t", 5) == 0);
	return count <= LIMIT_DIRECTIVES ||
	       refuse_as(report, CODE_POLICY_LIMIT_EXCEEDED, (struct where){ .name = name },
			 "the file is over the limit of %d %%TAG directives; a policy needs none",
			 LIMIT_DIRECTIVES);
}

bool read_yaml(const struct report *report, const char *name, const char *text,
	       const struct node **root)
{
	struct reader reader = {
		.report = report, .name = name, .text = text, .anchors.arena = report->arena
	};
	if (!check_directives(report, name, text))
		return false;
	if (!yaml_parser_initialize(&reader.parser))
		return fail(report->failure, CODE_INTERNAL_ERROR, "out of memory");
	yaml_parser_set_input_string(&reader.parser, (const unsigned char *)text, strlen(text));
	bool ok = read_stream(&reader, root);
	yaml_event_delete(&reader.event);
	yaml_parser_delete(&reader.parser);
	return ok;
}
