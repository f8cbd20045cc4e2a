#include "compiler/tree.h"

#include <stdio.h>
#include <string.h>

#include "base/json.h"

bool node_add(const struct report *report, struct node *object, struct keyset *keys,
	      struct member member)
{
	const char *key = member.key ? member.key->text : NULL;
	size_t position = key ? keyset_number(keys, key, strlen(key)) : object->count;
	if (position < object->count)
		return refuse(report, member.key->where,
			      "duplicate key %s, first given on line %u; merge the two into one",
			      quoted(report->arena, key),
			      (unsigned)object->members[position].key->where.line);
	*arena_push(report->arena, object->members, object->count) = member;
	return true;
}

const struct node *object_get(const struct node *object, const char *key)
{
	for (size_t i = 0; object->type == NODE_OBJECT && i < object->count; i++)
		if (strcmp(object->members[i].key->text, key) == 0)
			return object->members[i].value;
	return NULL;
}

/* NOLINTNEXTLINE(misc-no-recursion): the readers have bounded the depth */
static void add_json(struct text *out, const char *key, const struct node *node)
{
	char number[32];
	bool list = node->type == NODE_LIST;
	if (node->type == NODE_NUMBER) {
		(void)snprintf(number, sizeof(number), "%.15g", node->number);
		json_raw(out, key, number);
	} else if (node->type == NODE_BOOLEAN) {
		json_boolean(out, key, node->number != 0);
	} else if (!list && node->type != NODE_OBJECT) {
		json_string(out, key, node->type == NODE_STRING ? node->text : NULL);
	} else {
		(list ? json_begin_array : json_begin_object)(out, key);
		for (size_t i = 0; i < node->count; i++)
			add_json(out, list ? NULL : node->members[i].key->text,
				 node->members[i].value);
		(list ? json_end_array : json_end_object)(out);
	}
}

const char *node_json(struct arena *arena, const struct node *node)
{
	struct text out = { .arena = arena };
	add_json(&out, NULL, node);
	return out.data;
}

const char *node_type_name(const struct node *node)
{
	static const char *const names[] = {
		[NODE_NULL] = "null",       [NODE_BOOLEAN] = "a boolean",
		[NODE_NUMBER] = "a number", [NODE_STRING] = "a string",
		[NODE_LIST] = "a list",     [NODE_OBJECT] = "an object",
	};
	return names[node->type];
}

bool refuse_type(const struct report *report, const char *what, const struct node *value,
		 const char *wanted)
{
	return refuse(report, value->where, "%s is %s; it must be %s", what, node_type_name(value),
		      wanted);
}
