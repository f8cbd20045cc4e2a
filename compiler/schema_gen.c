/*
 * Runs during the build, and prints the JSON Schema of a policy from the table of keys. Standard
 * input is schema_types.json, which defines each type of key. The members that start with "x-"
 * tell the agent extensions which settings tighten the sandbox.
 */
#include <stdio.h>
#include <string.h>

#include "base/json.h"
#include "compiler/vocabulary.h"

static const char *const type_names[] = {
	[TYPE_PATHS] = "paths",         [TYPE_DOMAINS] = "domains", [TYPE_NAMES] = "names",
	[TYPE_VARIABLES] = "variables", [TYPE_TEXTS] = "texts",     [TYPE_PORTS] = "ports",
	[TYPE_OBJECTS] = "records",     [TYPE_SWITCH] = "switch",   [TYPE_CHOICE] = "choice",
	[TYPE_PORT] = "port",           [TYPE_COUNT] = "count",     [TYPE_SIZE] = "size",
	[TYPE_DURATION] = "duration",   [TYPE_LISTS] = "lists",
};

static void add_reference(struct text *out, const char *name, const char *definition)
{
	json_begin_object(out, name);
	json_string(out, "$ref", arena_printf(out->arena, "#/definitions/%s", definition));
	json_end_object(out);
}

static void add_value(struct text *out, const char *name, const struct key *key, uint64_t value)
{
	if (key->type == TYPE_SWITCH)
		json_boolean(out, name, value);
	else
		json_string(out, name, key_choice(out->arena, key, value));
}

static void add_choices(struct text *out, const struct key *key)
{
	json_begin_array(out, "enum");
	for (uint64_t i = 0; i <= key_largest(key); i++)
		add_value(out, NULL, key, i);
	json_string(out, NULL, NULL);
	json_end_array(out);
}

static void add_members(struct text *out, const struct key *key)
{
	struct strings required = { 0 };
	json_boolean(out, "additionalProperties", false);
	json_begin_object(out, "properties");
	for (const struct member_spec *member = key_text(key)->members; member->name; member++) {
		add_reference(out, member->name,
			      member->list           ? "texts"
			      : member->may_be_empty ? "line"
						     : "text");
		if (member->required)
			strings_add(out->arena, &required, member->name);
	}
	json_end_object(out);
	json_strings(out, "required", required);
}

static void add_key(struct text *out, const struct key *key)
{
	bool more = key->stricter == STRICTER_MORE;
	json_begin_object(out, key_leaf(key));
	json_string(out, "description", key_text(key)->about);
	json_begin_array(out, "allOf");
	add_reference(out, NULL, key->single ? "record" : type_names[key->type]);
	json_end_array(out);
	if (key->choices)
		add_choices(out, key);
	if (key->single) {
		add_members(out, key);
	} else if (key_text(key)->members) {
		json_begin_object(out, "items");
		json_string(out, "type", "object");
		add_members(out, key);
		json_end_object(out);
	}
	if (key_is_list(key) && key->type != TYPE_VARIABLES && key->type != TYPE_LISTS &&
	    !key->single)
		json_boolean(out, "x-list", true);
	if (key_is_list(key) && key->stricter)
		json_string(out, "x-stricter", more ? "more" : "fewer");
	if (key->type == TYPE_SWITCH || key->type == TYPE_CHOICE) {
		add_value(out, "default", key, key->initial);
		if (key->stricter)
			add_value(out, "x-strictest", key, more ? key_largest(key) : 0);
	}
	json_end_object(out);
}

static void add_keys(struct text *out, const char *section)
{
	for (size_t i = 0; i < KEY_COUNT; i++)
		if (in_section(policy_keys[i].name, section))
			add_key(out, &policy_keys[i]);
	for (const struct foreign_key *key = foreign_keys; key->name; key++)
		if (in_section(key->name, section))
			add_reference(out, key->name + (section ? strlen(section) + 1 : 0),
				      key->remedy ? "unsupported" : "ignored");
}

static void add_section(struct text *out, const struct section *section)
{
	json_begin_object(out, section->name);
	json_string(out, "description", section->about);
	json_strings(out, "type", (struct strings){ (const char *[]){ "object", "null" }, 2 });
	json_boolean(out, "additionalProperties", false);
	json_begin_object(out, "properties");
	add_keys(out, section->name);
	json_end_object(out);
	json_end_object(out);
}

static void add_schema(struct text *out)
{
	json_string(out, "$schema", "http://json-schema.org/draft-07/schema#");
	json_string(out, "title", "landstrip policy");
	json_string(out, "description",
		    "See landstrip-policy(5). `landstrip policy validate` makes further checks.");
	json_string(out, "type", "object");
	json_boolean(out, "additionalProperties", false);
	json_begin_object(out, "properties");
	json_begin_object(out, "$schema");
	json_string(out, "description", "Where an editor finds this schema.");
	json_end_object(out);
	json_begin_object(out, "extends");
	json_string(out, "description", "Profiles and policy files that this policy adds to.");
	json_raw(out, "type", "[\"string\",\"array\",\"null\"]");
	json_raw(out, "items", "{\"type\":\"string\"}");
	json_end_object(out);
	json_raw(out, "claudeSettings", "{\"type\":\"array\",\"items\":{\"type\":\"string\"}}");
	json_raw(out, "projectFilesystem", "{\"type\":\"object\"}");
	json_begin_object(out, "program");
	json_string(out, "description", "In a profile, what its short form runs.");
	json_raw(out, "type", "[\"string\",\"array\"]");
	json_end_object(out);
	for (const struct section *section = policy_sections; section->name; section++)
		add_section(out, section);
	add_keys(out, NULL);
	json_end_object(out);
}

int main(void)
{
	struct arena arena = { 0 };
	struct text types = { .arena = &arena }, out = { .arena = &arena };
	for (char line[1024]; fgets(line, sizeof(line), stdin);)
		text_add(&types, line);
	json_begin_object(&out, NULL);
	add_schema(&out);
	json_raw(&out, "definitions", text_string(&types));
	json_end_object(&out);
	bool failed = puts(json_indented(&arena, out.data)) < 0 || fflush(stdout);
	arena_free(&arena);
	return failed;
}
