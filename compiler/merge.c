/* Lays one document over the layers before it: lists unite, and a later scalar wins. */
#include "compiler/layers.h"

#include <string.h>

#include "compiler/values.h"
#include "compiler/vocabulary.h"

#define BLANKS " \t"

enum { ROOM_FOR_COUNT = 32 };

/* How much of an entry's text says which earlier entry it replaces, or repeats. */
static size_t identity_length(const struct key *key, const char *text)
{
	if (key->single)
		return 0;
	return strcspn(text, key->type == TYPE_VARIABLES ? "=" : key->by_first_member ? "\n" : "");
}

static bool is_from(const struct list_entry *entry, const char *origin)
{
	return entry->source && text_starts_with(entry->source, origin);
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
		/* The user's own entry holds where the same one of another's would yield. */
		const struct list_entry *old = &setting->entries[position];
		bool claims =
			is_from(old, ORIGIN_PROJECT) || ((key == &policy_keys[RULE_DENY_WRITE] ||
							  key == &policy_keys[RULE_ALLOW_READ]) &&
							 is_from(old, ORIGIN_PROFILE));
		claims &= !is_from(&entry, ORIGIN_PROFILE);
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

bool key_names_paths(const struct key *key)
{
	return key->type == TYPE_PATHS || key == &policy_keys[KEY_ID_git_fixtures];
}

static bool move_path(const struct merger *merger, const struct key *key, struct list_entry *entry)
{
	const char *text = entry->text;
	if (strchr("/\\~", *text) || text[1] == ':' ||
	    (!entry->literal && text_starts_with(text, "${")))
		return true;
	if (*text == '{' && !entry->literal && words_match("{/ {~ ,/ ,~", text, text_holds))
		return refuse_entry(merger->report, CODE_POLICY_PARSE_FAILED, key, entry,
				    "has an absolute path in braces; give that its own entry");
	entry->text = arena_printf(merger->report->arena, "%s%s", merger->layers->base, text);
	return true;
}

/* Merging goes on after a key that is refused, so that one message can list them all. */
static bool note_problem(struct merger *merger, struct strings *problems)
{
	const struct failure *failure = merger->report->failure;
	if (failure->code != CODE_POLICY_PARSE_FAILED)
		return false;
	strings_add(merger->report->arena, problems,
		    arena_strdup(merger->report->arena, failure->message));
	return true;
}

static bool add_counted(struct merger *merger, const struct key *key, struct list_entry entry)
{
	if (++merger->entry_count > LIMIT_ENTRIES)
		return refuse_entries(merger->report, entry.where);
	struct layers *layers = merger->layers;
	const char *written = entry.text;
	if (layers->base && key_names_paths(key) && !move_path(merger, key, &entry))
		return false;
	if (layers->agent_notes && is_agents_own(layers, key, entry.text)) {
		warn_at(merger->report, entry.where,
			"%s is left to the profile: the agent needs it",
			quoted(layers->arena, entry.text));
		return true;
	}
	bool added = layers->review ? review_entry(layers, merger->report, key, written, entry,
						   merger->item)
				    : merge_entry(layers, merger->report, key, entry);
	/* An agent can start without what its settings open, but not without what they deny. */
	return added || (layers->agent_notes && key->stricter == STRICTER_LESS &&
			 note_problem(merger, layers->agent_notes));
}

bool merge_text(struct merger *merger, const struct key *key, const char *text, struct where where)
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
		    !merge_text(merger, key, arena_strndup(merger->report->arena, start, length),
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
	return merge_text(merger, key, item->text, item->where);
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
	return merge_text(merger, key,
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
	return merge_text(merger, key,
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
	uint64_t scalar = 0;
	if (!read_scalar_value(report, key, value, &scalar))
		return false;
	if (!layers->review || review_scalar(layers, key, value, scalar)) {
		setting->source = source;
		setting->scalar = scalar;
	}
	return true;
}

static bool add_member(struct merger *merger, const struct key *key, struct member member)
{
	if (key->type == TYPE_VARIABLES)
		return add_variable(merger, key, member);
	if (key->type != TYPE_PORTS && key->type != TYPE_OBJECTS)
		return add_item(merger, key, member.value);
	merger->item = member.value;
	const char *entry = read_item(merger->report, key, member.value);
	return entry && merge_text(merger, key, entry, member.value->where);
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
	merger->item = value;
	const char *entry = read_item(merger->report, key, value);
	return entry && (!*entry || merge_text(merger, key, entry, value->where));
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

static bool refuse_problems(const struct merger *merger, const char *file)
{
	struct failure *failure = merger->report->failure;
	struct strings problems = merger->problems;
	struct text all = { .arena = merger->report->arena };
	size_t shown = 0;
	for (; shown < problems.count; shown++) {
		const char *problem = problems.items[shown];
		bool repeats = shown && text_starts_with(problem, file);
		problem += repeats ? strlen(file) + 1 : 0;
		if (shown &&
		    all.length + strlen(problem) + ROOM_FOR_COUNT > sizeof(failure->message))
			break;
		text_printf(&all, "%s%s%s", shown ? "\n  " : "", repeats ? "line " : "", problem);
	}
	if (shown < problems.count)
		text_printf(&all, "\n  and %zu more", problems.count - shown);
	return fail(failure, CODE_POLICY_PARSE_FAILED, "%s", all.data);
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

/* At the top level a dotted name is not a key. */
bool merge_member(struct merger *merger, const char *section, struct member member)
{
	const char *name = member.key->text;
	struct strings *notes = merger->layers->agent_notes;
	if (!section && is_section(name))
		return merge_section(merger, name, member.value);
	const struct key *key = key_named(
		section ? arena_printf(merger->report->arena, "%s.%s", section, name) : name);
	if (key && in_section(key->name, section))
		return merge_value(merger, key, member.value) ||
		       note_problem(merger, &merger->problems);
	return check_other_key(merger->report, section, member) ||
	       note_problem(merger, notes ? notes : &merger->problems);
}

static bool merge_agent_settings(struct merger *merger, const struct node *list)
{
	struct layers *layers = merger->layers;
	for (size_t i = 0; i < list->count || list->type != NODE_LIST; i++) {
		const struct node *item = list->type == NODE_LIST ? list->members[i].value : NULL;
		if (!item || item->type != NODE_STRING || layers->review)
			return refuse(merger->report, list->where,
				      KEY_AGENT_SETTINGS " is a list of files, for a profile");
		strings_add(layers->arena, &layers->agent_settings, item->text);
	}
	return true;
}

/* The extension obeys this key itself, and only asks whether it may. */
static bool review_switch(const struct merger *merger, const struct node *value)
{
	if (value->type != NODE_BOOLEAN)
		return value->type == NODE_NULL ||
		       refuse(merger->report, value->where, "enabled must be true or false");
	const char *json = node_json(merger->report->arena, value);
	review_admits(merger->layers->review,
		      (struct request){ .key = "enabled", .value = json, .text = json },
		      value->number != 0 ? EFFECT_TIGHTENS : EFFECT_OPENS);
	return true;
}

/* An extension merges a project's files itself, and says here which entries came from them. */
static bool merge_projects(struct merger *merger, const struct node *section)
{
	const char *source = merger->source;
	merger->source = arena_printf(merger->layers->arena, ORIGIN_PROJECT "%s", source);
	bool merged = merge_section(merger, "filesystem", section);
	merger->source = source;
	return merged;
}

static bool merge_policy(struct merger *merger, const struct node *root)
{
	struct layers *layers = merger->layers;
	bool merged = merge_extended(layers, merger->report, root) ||
		      note_problem(merger, &merger->problems);
	bool has_switch = layers->review && layers->review->has_switch && !layers->extending.count;
	runtime_file_note(layers, root);
	for (size_t i = 0; merged && i < root->count; i++) {
		struct member member = root->members[i];
		const char *name = member.key->text;
		if (has_switch && !strcmp(name, "enabled"))
			merged = review_switch(merger, member.value);
		else if (!strcmp(name, KEY_AGENT_SETTINGS))
			merged = merge_agent_settings(merger, member.value);
		else if (!strcmp(name, "projectFilesystem"))
			merged = merge_projects(merger, member.value);
		else if (strcmp(name, KEY_EXTENDS) != 0 && strcmp(name, KEY_PROGRAM) != 0)
			merged = merge_member(merger, NULL, member);
	}
	return merged;
}

bool merge_document(struct layers *layers, const struct report *report, const char *source,
		    const struct node *root)
{
	struct merger merger = { .layers = layers, .report = report, .source = source };
	if (layers->review)
		merger.source = arena_printf(layers->arena, ORIGIN_PROJECT "%s", source);
	if (root->type != NODE_OBJECT)
		return refuse_type(report, "the policy", root,
				   "an object with keys such as \"filesystem\" and \"network\"");
	bool agents = layers->agent_notes || is_claude_settings(root);
	bool merged = agents ? merge_claude_settings(&merger, root) : merge_policy(&merger, root);
	if (!merger.problems.count)
		return merged;
	return (merged || note_problem(&merger, &merger.problems)) &&
	       refuse_problems(&merger, root->where.name);
}
