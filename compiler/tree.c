#include "compiler/tree.h"

#include <string.h>

bool object_add(const struct report *report, struct node *object, struct table *keys,
		struct member member)
{
	uint32_t *position = table_at(report->arena, keys, member.key->text);
	if (*position)
		return refuse(report, member.key->where,
			      "duplicate key %s, first given on line %u; merge the two into one",
			      quoted(report->arena, member.key->text),
			      (unsigned)object->members[*position - 1].key->where.line);
	*arena_push(report->arena, object->members, object->count) = member;
	*position = (uint32_t)object->count;
	return true;
}

void list_add(struct arena *arena, struct node *list, const struct node *value)
{
	arena_push(arena, list->members, list->count)->value = value;
}

const struct node *object_get(const struct node *object, const char *key)
{
	for (size_t i = 0; object->type == NODE_OBJECT && i < object->count; i++)
		if (strcmp(object->members[i].key->text, key) == 0)
			return object->members[i].value;
	return NULL;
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
