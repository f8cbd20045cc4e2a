/*
 * JSON through cJSON. A first pass blanks comments and trailing commas, refuses what cJSON would
 * let by, and notes where each key and value starts, which cJSON does not keep.
 */
#include "compiler/tree.h"

#include <cJSON.h>
#include <errno.h>

#include "grammar/json_scan.h"

struct cleanup {
	const struct report *report;
	struct where where;
	enum json_token previous; /* the last token that was neither space nor comment */
	char *loose_comma;        /* the previous token, if it is a comma after a value */
	struct opening {
		struct where where;
		char closer;
	} open[LIMIT_NESTING];
	size_t depth, values_left;
	/* The starts of the keys and values, in the order of the text. */
	struct start {
		uint32_t line, column;
	} * starts;
	size_t start_count, starts_used;
};

static const char *const mistakes[JSON_TOKENS] = {
	[JSON_BARE_WORD] =
		"this is not JSON; put it in double quotes, or pass --policy-format yaml",
	[JSON_WRONG_QUOTE] = "JSON strings take straight double quotes; replace this one with \"",
	[JSON_OPEN_COMMENT] = "this comment never ends; close it with */",
	[JSON_OPEN_STRING] = "this string does not end on its line; close it with \"",
	[JSON_CONTROL] =
		"a string holds a raw control character; remove it, or escape it as in \\t",
	[JSON_BAD_ESCAPE] = "this is not a JSON escape; write \\\\ for a backslash, or use /",
	[JSON_HALF_CHARACTER] = "this \\u escape is half of a surrogate pair; write both halves",
	[JSON_STRAY] = "JSON has no place for this character; remove it, or quote the string",
};

static bool after_value(const struct cleanup *pass)
{
	return pass->previous == JSON_SCALAR || pass->previous == JSON_CLOSE;
}

static bool begin_value(struct cleanup *pass)
{
	if (after_value(pass))
		return refuse(pass->report, pass->where,
			      "a comma or a colon is missing before this; add it");
	/* A member counts once, at its key. */
	if (pass->previous != JSON_COLON && pass->values_left-- == 0)
		return refuse_entries(pass->report, pass->where);
	*arena_push(pass->report->arena, pass->starts, pass->start_count) =
		(struct start){ pass->where.line, pass->where.column };
	return true;
}

static bool open_container(struct cleanup *pass, char opener)
{
	if (pass->depth == LIMIT_NESTING)
		return refuse_nesting(pass->report, pass->where);
	pass->open[pass->depth++] = (struct opening){ pass->where, opener == '[' ? ']' : '}' };
	return true;
}

static bool close_container(struct cleanup *pass, char closer)
{
	if (pass->depth == 0)
		return refuse(pass->report, pass->where, "this %c closes nothing; remove it",
			      closer);
	const struct opening *opening = &pass->open[--pass->depth];
	if (opening->closer != closer)
		return refuse(pass->report, pass->where,
			      "what opens on line %u is still open; close it with %c",
			      (unsigned)opening->where.line, opening->closer);
	if (pass->loose_comma)
		*pass->loose_comma = ' ';
	return true;
}

static bool take_token(struct cleanup *pass, enum json_token token, char *start)
{
	if (pass->depth == 0 && after_value(pass))
		return refuse(pass->report, pass->where,
			      "there is text after the end of the policy; remove it, or give a "
			      "second policy with a -p of its own");
	if ((token == JSON_COMMA || token == JSON_COLON) && !after_value(pass))
		return refuse(pass->report, pass->where,
			      "nothing comes before this \"%c\"; remove it, or add what is missing",
			      *start);
	if ((token == JSON_SCALAR || token == JSON_OPEN) && !begin_value(pass))
		return false;
	if (token == JSON_OPEN && !open_container(pass, *start))
		return false;
	if (token == JSON_CLOSE && !close_container(pass, *start))
		return false;
	pass->loose_comma = token == JSON_COMMA ? start : NULL;
	pass->previous = token;
	return true;
}

static bool finish(struct cleanup *pass)
{
	if (pass->depth > 0) {
		const struct opening *opening = &pass->open[pass->depth - 1];
		return refuse(pass->report, opening->where,
			      "the file ends before this is closed; add the missing %c",
			      opening->closer);
	}
	return pass->start_count > 0 ||
	       refuse_empty(pass->report, (struct where){ .name = pass->where.name });
}

/* Line ends stay, so that an offset from cJSON still gives the right line. */
static void blank(char *from, const char *to)
{
	for (; from < to; from++)
		if (*from != '\n' && *from != '\r')
			*from = ' ';
}

static bool clean_up(struct cleanup *pass, char *text)
{
	for (const char *at = text;;) {
		char *start = text + (at - text);
		enum json_token token = json_scan(&at);
		if (token == JSON_END)
			return finish(pass);
		if (token > JSON_COMMENT && token <= JSON_SCALAR && !take_token(pass, token, start))
			return false;
		where_advance(&pass->where, start, at);
		if (token == JSON_NUL)
			return refuse_nul(pass->report, pass->where);
		if (mistakes[token])
			return refuse(pass->report, pass->where, "%s", mistakes[token]);
		if (token == JSON_COMMENT)
			blank(start, at);
	}
}

static struct node *next_node(struct cleanup *pass, enum node_type type, const char *text)
{
	struct arena *arena = pass->report->arena;
	struct node *node = arena_new(arena, struct node);
	struct start start = pass->starts[pass->starts_used++];
	node->type = type;
	node->where = (struct where){ pass->where.name, start.line, start.column };
	node->text = text ? arena_strdup(arena, text) : NULL;
	return node;
}

static enum node_type type_of(const cJSON *item)
{
	if (cJSON_IsString(item))
		return NODE_STRING;
	if (cJSON_IsArray(item))
		return NODE_LIST;
	if (cJSON_IsObject(item))
		return NODE_OBJECT;
	if (cJSON_IsNumber(item))
		return NODE_NUMBER;
	return cJSON_IsBool(item) ? NODE_BOOLEAN : NODE_NULL;
}

/* NOLINTNEXTLINE(misc-no-recursion): the first pass has bounded the depth */
static const struct node *convert(struct cleanup *pass, const cJSON *item)
{
	struct node *node = next_node(pass, type_of(item), item->valuestring);
	struct keyset keys = { .arena = pass->report->arena };
	node->number = cJSON_IsTrue(item) ? 1 : item->valuedouble;
	for (const cJSON *child = item->child; child; child = child->next) {
		struct member member = { 0 };
		if (node->type == NODE_OBJECT)
			member.key = next_node(pass, NODE_STRING, child->string);
		member.value = convert(pass, child);
		if (!member.value || !node_add(pass->report, node, &keys, member))
			return NULL;
	}
	return node;
}

bool read_json(const struct report *report, const char *name, char *text, size_t node_limit,
	       const struct node **root)
{
	struct where where = { name, 1, 1 };
	struct cleanup pass = { .report = report, .where = where, .values_left = node_limit };
	if (!clean_up(&pass, text))
		return false;

	const char *stopped = text;
	errno = 0;
	cJSON *document = cJSON_ParseWithOpts(text, &stopped, true);
	/* cJSON fails in the same way when malloc does, which alone sets this. */
	if (!document && errno == ENOMEM)
		return fail(report->failure, CODE_INTERNAL_ERROR, "out of memory");
	if (!document) {
		where_advance(&where, text, stopped);
		return refuse(report, where,
			      "this is not valid JSON; write an object as {\"key\": value} and a "
			      "list as [value, value]");
	}
	*root = convert(&pass, document);
	cJSON_Delete(document);
	return *root != NULL;
}
