/* Lays one document over the layers before it: lists unite, and a later scalar wins. */
#include "compiler/layers.h"

#include <string.h>

#define BLANKS " \t"

/* The document being merged. */
struct merger {
	struct layers *layers;
	const struct report *report;
	const char *source;
	size_t entry_count; /* repeats included */
};

static bool refuse_type(const struct report *report, const char *what, const struct node *value,
			const char *wanted)
{
	return refuse(report, value->where, "%s is %s; it must be %s", what, node_type_name(value),
		      wanted);
}

bool merge_entry(struct layers *layers, const struct report *report, const struct key *key,
		 struct list_entry entry)
{
	struct setting *setting = &layers->settings[key - policy_keys];
	if (!check_entry(report, key, &entry))
		return false;
	bool variable = key->type == TYPE_VARIABLES;
	const char *identity =
		variable ? arena_strndup(layers->arena, entry.text, strcspn(entry.text, "="))
			 : entry.text;
	uint32_t *position = table_at(layers->arena, &setting->positions, identity);
	if (*position) {
		if (variable)
			setting->entries[*position - 1] = entry;
		return true;
	}
	if (layers->entry_count == LIMIT_ENTRIES)
		return refuse_entries(report, entry.where);
	layers->entry_count++;
	*arena_push(layers->arena, setting->entries, setting->count) = entry;
	*position = (uint32_t)setting->count;
	return true;
}

static bool add_entry(struct merger *merger, const struct key *key, const char *text,
		      struct where where)
{
	if (++merger->entry_count > LIMIT_ENTRIES)
		return refuse_entries(merger->report, where);
	struct list_entry entry = { text, where, merger->source };
	return merge_entry(merger->layers, merger->report, key, entry);
}

static bool refuse_folded(const struct merger *merger, const struct key *key,
			  const struct node *value)
{
	return refuse(merger->report, value->where,
		      "YAML joins these lines of %s into the one entry %s; start each with \"- \" "
		      "at the same indentation, or put the entry in quotes",
		      key->name, quoted(merger->report->arena, value->text));
}

static bool add_lines(struct merger *merger, const struct key *key, const struct node *value)
{
	struct where where = value->where;
	size_t before = merger->entry_count;
	if (value->style == STYLE_FOLDED)
		return refuse_folded(merger, key, value);
	for (const char *line = value->text; *line;) {
		const char *start = line + strspn(line, BLANKS);
		size_t length = strcspn(start, "\r\n");
		line = start + length + (start[length] != '\0');
		if (value->style == STYLE_BLOCK)
			where = (struct where){ where.name, where.line + 1, 0 };
		while (length > 0 && strchr(BLANKS, start[length - 1]))
			length--;
		if (length > 0 &&
		    !add_entry(merger, key, arena_strndup(merger->report->arena, start, length),
			       where))
			return false;
	}
	/* An empty string is what an unset variable leaves in a template. */
	if (merger->entry_count == before)
		warn_at(merger->report, value->where,
			"%s is an empty string and adds no rule; write [] if you mean that",
			key->name);
	return true;
}

static bool add_item(struct merger *merger, const struct key *key, const struct node *item)
{
	const struct report *report = merger->report;
	if (item->type == NODE_NULL && item->text && strcmp(item->text, "~") == 0)
		return refuse(report, item->where,
			      "a bare ~ in %s is null in YAML; write \"~\" for the home folder",
			      key->name);
	if (item->type == NODE_NULL || !item->text)
		return refuse_type(report, arena_printf(report->arena, "an entry of %s", key->name),
				   item, "a string, so put it in quotes or remove it");
	if (item->style == STYLE_FOLDED && strstr(item->text, " - "))
		return refuse_folded(merger, key, item);
	return add_entry(merger, key, item->text, item->where);
}

static bool merge_list(struct merger *merger, const struct key *key, const struct node *value)
{
	if (value->type == NODE_STRING)
		return add_lines(merger, key, value);
	if (value->type != NODE_LIST)
		return refuse_type(merger->report, key->name, value,
				   "a list of strings, or a string with one entry a line");
	for (size_t i = 0; i < value->count; i++)
		if (!add_item(merger, key, value->members[i].value))
			return false;
	return true;
}

static bool add_variable(struct merger *merger, const struct key *key, struct member member)
{
	const struct report *report = merger->report;
	const char *name = member.key->text;
	if (strchr(name, '='))
		return refuse(report, member.key->where,
			      "%s names the variable %s; a name cannot hold \"=\"", key->name,
			      quoted(report->arena, name));
	if (member.value->type == NODE_NULL)
		return true;
	if (!member.value->text)
		return refuse_type(report,
				   arena_printf(report->arena, "%s in %s",
						quoted(report->arena, name), key->name),
				   member.value, "a string, so put it in quotes");
	return add_entry(merger, key,
			 arena_printf(report->arena, "%s=%s", name, member.value->text),
			 member.key->where);
}

static bool merge_variables(struct merger *merger, const struct key *key, const struct node *value)
{
	if (value->type != NODE_OBJECT)
		return refuse_type(merger->report, key->name, value,
				   "an object such as {\"NAME\": \"value\"}");
	for (size_t i = 0; i < value->count; i++)
		if (!add_variable(merger, key, value->members[i]))
			return false;
	return true;
}

static bool read_port(const struct report *report, const struct key *key, const struct node *value,
		      uint16_t *port)
{
	if (value->type != NODE_NUMBER)
		return refuse_type(report, key->name, value,
				   "a port number from 1 to 65535, without quotes");
	double number = value->number;
	if (number < 1 || number > UINT16_MAX || number != (uint16_t)number)
		return refuse_as(
			report, CODE_POLICY_INVALID_PORT, value->where,
			"%s is %.40s; use a port from 1 to 65535, or leave the key out", key->name,
			value->text ? value->text : arena_printf(report->arena, "%.15g", number));
	*port = (uint16_t)number;
	return true;
}

static bool read_container_mode(const struct report *report, const struct key *key,
				const struct node *value, uint16_t *standard)
{
	if (value->type != NODE_STRING)
		return refuse_type(report, key->name, value, "\"lpac\" or \"standard\"");
	if (strcmp(value->text, "lpac") != 0 && strcmp(value->text, "standard") != 0)
		return refuse(report, value->where, "%s is %s; use \"lpac\" or \"standard\"",
			      key->name, quoted(report->arena, value->text));
	*standard = strcmp(value->text, "standard") == 0;
	return true;
}

bool merge_scalar(struct layers *layers, const struct report *report, const struct key *key,
		  const struct node *value)
{
	uint16_t *scalar = &layers->settings[key - policy_keys].scalar;
	if (key->type == TYPE_PORT)
		return read_port(report, key, value, scalar);
	if (key->type == TYPE_CONTAINER_MODE)
		return read_container_mode(report, key, value, scalar);
	if (value->type != NODE_BOOLEAN)
		return refuse_type(report, key->name, value, "true or false, without quotes");
	*scalar = value->number != 0;
	return true;
}

static bool merge_value(struct merger *merger, const struct key *key, const struct node *value)
{
	if (value->type == NODE_NULL) {
		if (key->type == TYPE_PATHS && value->text && strcmp(value->text, "~") == 0)
			warn_at(merger->report, value->where,
				"%s is ~, which is null in YAML and adds no rule; write [\"~\"] "
				"for the home folder",
				key->name);
		return true;
	}
	if (key->type >= TYPE_SWITCH)
		return merge_scalar(merger->layers, merger->report, key, value);
	return key->type == TYPE_VARIABLES ? merge_variables(merger, key, value)
					   : merge_list(merger, key, value);
}

static bool merge_section(struct merger *merger, const char *section, const struct node *object)
{
	const struct report *report = merger->report;
	if (object->type != NODE_OBJECT && object->type != NODE_NULL)
		return refuse_type(report, section, object, "an object with keys");
	for (size_t i = 0; i < object->count; i++) {
		struct member member = object->members[i];
		const struct key *key =
			key_named(arena_printf(report->arena, "%s.%s", section, member.key->text));
		if (!(key ? merge_value(merger, key, member.value)
			  : check_other_key(report, section, member)))
			return false;
	}
	return true;
}

bool merge_document(struct layers *layers, const struct report *report, const char *source,
		    const struct node *root)
{
	struct merger merger = { .layers = layers, .report = report, .source = source };
	if (root->type != NODE_OBJECT)
		return refuse_type(report, "the policy", root,
				   "an object with keys such as \"filesystem\" and \"network\"");
	for (size_t i = 0; i < root->count; i++) {
		struct member member = root->members[i];
		const char *name = member.key->text;
		if (!(is_section(name) ? merge_section(&merger, name, member.value)
				       : check_other_key(report, NULL, member)))
			return false;
	}
	return true;
}
