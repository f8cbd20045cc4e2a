/* Lays one document over the layers before it: lists unite, and a later scalar wins. */
#include "compiler/layers.h"

#include <string.h>

#include "compiler/values.h"
#include "compiler/vocabulary.h"

#define BLANKS " \t"

/* The document being merged. */
struct merger {
	struct layers *layers;
	const struct report *report;
	const char *source;
	size_t entry_count; /* repeats included */
};

/* How much of an entry's text says which earlier entry it replaces, or repeats. */
static size_t identity_length(const struct key *key, const char *text)
{
	if (key->single)
		return 0;
	return strcspn(text, key->type == TYPE_VARIABLES ? "=" : key->by_first_member ? "\n" : "");
}

static bool is_from_profile(const struct list_entry *entry)
{
	return entry->source && text_starts_with(entry->source, ORIGIN_PROFILE);
}

bool merge_entry(struct layers *layers, const struct report *report, const struct key *key,
		 struct list_entry entry)
{
	struct setting *setting = &layers->settings[key - policy_keys];
	if (!check_entry(report, key, &entry))
		return false;
	size_t length = identity_length(key, entry.text);
	size_t position = keyset_number(&setting->identities, entry.text, length + entry.literal);
	if (position < setting->count) {
		/* The user's own entry holds where the same one of a profile's would yield. */
		bool claims = (key == &policy_keys[RULE_DENY_WRITE] ||
			       key == &policy_keys[RULE_ALLOW_READ]) &&
			      is_from_profile(&setting->entries[position]) &&
			      !is_from_profile(&entry);
		if (claims || key->type == TYPE_VARIABLES || key->type == TYPE_OBJECTS)
			setting->entries[position] = entry;
		return true;
	}
	if (layers->entry_count == LIMIT_ENTRIES)
		return refuse_entries(report, entry.where);
	layers->entry_count++;
	*arena_push(layers->arena, setting->entries, setting->count) = entry;
	return true;
}

static bool add_counted(struct merger *merger, const struct key *key, struct list_entry entry)
{
	if (++merger->entry_count > LIMIT_ENTRIES)
		return refuse_entries(merger->report, entry.where);
	return merge_entry(merger->layers, merger->report, key, entry);
}

static bool add_entry(struct merger *merger, const struct key *key, const char *text,
		      struct where where)
{
	return add_counted(merger, key, (struct list_entry){ text, where, merger->source, false });
}

static bool add_literal_path(struct merger *merger, const struct key *key, const struct node *item)
{
	const struct node *path = object_get(item, "path"), *mark = object_get(item, "literal");
	if (item->count != 2 || !path || path->type != NODE_STRING || !mark ||
	    mark->type != NODE_BOOLEAN || mark->number == 0)
		return refuse(merger->report, item->where,
			      "an entry of %s is an object; it must be a string, or exactly "
			      "{\"path\": \"...\", \"literal\": true}",
			      key->name);
	return add_counted(merger, key,
			   (struct list_entry){ path->text, path->where, merger->source, true });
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
	if (item->type == NODE_OBJECT && key->type == TYPE_PATHS)
		return add_literal_path(merger, key, item);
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

/* The key changes no verdict, so a part that makes no sense only leaves more to be reported. */
static bool skip_part(const struct merger *merger, const struct key *key, const struct node *part)
{
	warn_at(merger->report, part->where,
		"%s has a part that is skipped; write it as in {\"*\": [\"/a/path\"]}", key->name);
	return true;
}

static bool add_listed(struct merger *merger, const struct key *key, const char *name,
		       const struct node *item)
{
	if (item->type != NODE_STRING || !*item->text || !*name || strchr(name, '\n'))
		return skip_part(merger, key, item);
	return add_entry(merger, key,
			 arena_printf(merger->report->arena, "%s\n%s", name, item->text),
			 item->where);
}

static bool merge_lists(struct merger *merger, const struct key *key, const struct node *value)
{
	if (value->type != NODE_OBJECT)
		return skip_part(merger, key, value);
	for (size_t i = 0; i < value->count; i++) {
		const char *name = value->members[i].key->text;
		const struct node *list = value->members[i].value;
		if (list->type != NODE_LIST && list->type != NODE_NULL &&
		    !add_listed(merger, key, name, list))
			return false;
		for (size_t j = 0; list->type == NODE_LIST && j < list->count; j++)
			if (!add_listed(merger, key, name, list->members[j].value))
				return false;
	}
	return true;
}

bool merge_scalar(struct layers *layers, const struct report *report, const struct key *key,
		  const struct node *value, const char *source)
{
	struct setting *setting = &layers->settings[key - policy_keys];
	setting->source = source;
	return read_scalar_value(report, key, value, &setting->scalar);
}

static bool add_member(struct merger *merger, const struct key *key, struct member member)
{
	if (key->type == TYPE_VARIABLES)
		return add_variable(merger, key, member);
	if (key->type != TYPE_PORTS && key->type != TYPE_OBJECTS)
		return add_item(merger, key, member.value);
	const char *entry = read_item(merger->report, key, member.value);
	return entry && add_entry(merger, key, entry, member.value->where);
}

static bool merge_list(struct merger *merger, const struct key *key, const struct node *value)
{
	const char *wanted = key->type == TYPE_VARIABLES ? "an object such as {\"NAME\": \"value\"}"
			     : key->type == TYPE_PORTS   ? "a list of port numbers"
			     : key->type == TYPE_OBJECTS ? "a list of objects"
							 : NULL;
	if (!wanted && value->type == NODE_STRING)
		return add_lines(merger, key, value);
	if (value->type != (key->type == TYPE_VARIABLES ? NODE_OBJECT : NODE_LIST))
		return refuse_type(merger->report, key->name, value,
				   wanted ? wanted
					  : "a list of strings, or a string with one entry a line");
	for (size_t i = 0; i < value->count; i++)
		if (!add_member(merger, key, value->members[i]))
			return false;
	return true;
}

static bool merge_object(struct merger *merger, const struct key *key, const struct node *value)
{
	if (value->type != NODE_OBJECT)
		return refuse_type(merger->report, key->name, value, "an object with keys");
	const char *entry = read_item(merger->report, key, value);
	return entry && (!*entry || add_entry(merger, key, entry, value->where));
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
	if (!key_is_list(key))
		return merge_scalar(merger->layers, merger->report, key, value, merger->source);
	if (key->single)
		return merge_object(merger, key, value);
	return (key->type == TYPE_LISTS ? merge_lists : merge_list)(merger, key, value);
}

/* `section` is NULL at the top level, where a dotted name is not a key. */
static bool merge_member(struct merger *merger, const char *section, struct member member)
{
	const char *name = member.key->text;
	const struct key *key = key_named(
		section ? arena_printf(merger->report->arena, "%s.%s", section, name) : name);
	return key && in_section(key->name, section)
		       ? merge_value(merger, key, member.value)
		       : check_other_key(merger->report, section, member);
}

static bool merge_section(struct merger *merger, const char *section, const struct node *object)
{
	if (object->type != NODE_OBJECT && object->type != NODE_NULL)
		return refuse_type(merger->report, section, object, "an object with keys");
	for (size_t i = 0; i < object->count; i++)
		if (!merge_member(merger, section, object->members[i]))
			return false;
	return true;
}

bool merge_document(struct layers *layers, const struct report *report, const char *source,
		    const struct node *root)
{
	struct merger merger = { .layers = layers, .report = report, .source = source };
	if (root->type != NODE_OBJECT)
		return refuse_type(report, "the policy", root,
				   "an object with keys such as \"filesystem\" and \"network\"");
	if (!merge_extended(layers, report, root))
		return false;
	runtime_file_note(layers, root);
	for (size_t i = 0; i < root->count; i++) {
		struct member member = root->members[i];
		const char *name = member.key->text;
		if (!strcmp(name, KEY_EXTENDS) || !strcmp(name, KEY_PROGRAM))
			continue;
		if (!(is_section(name) ? merge_section(&merger, name, member.value)
				       : merge_member(&merger, NULL, member)))
			return false;
	}
	return true;
}
