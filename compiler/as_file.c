/* The merged policy, written as one policy file. */
#include <string.h>

#include "base/json.h"
#include "compiler/layers.h"
#include "compiler/values.h"
#include "compiler/vocabulary.h"

/* A flag can hold bytes that are not UTF-8. In a file only a wildcard can stand for one. */
static const char *as_unicode(struct arena *arena, const char *text)
{
	char *copy = arena_strdup(arena, text);
	for (const char *at = text, *end = text + strlen(text); at < end;)
		if (utf8_is_stray(utf8_next(&at, end)))
			copy[at - 1 - text] = '?';
	return copy;
}

static void add_paths(struct text *out, const struct key *key, const struct setting *setting)
{
	json_begin_array(out, key_leaf(key));
	for (size_t i = 0; i < setting->count; i++) {
		const struct list_entry *entry = &setting->entries[i];
		if (entry->literal) {
			json_begin_object(out, NULL);
			json_string(out, "path", entry->text);
			json_boolean(out, "literal", true);
			json_end_object(out);
		} else {
			json_string(out, NULL, as_unicode(out->arena, entry->text));
		}
	}
	json_end_array(out);
}

static void add_keys(struct text *out, const struct layers *layers, const char *section)
{
	for (size_t i = 0; i < KEY_COUNT; i++) {
		const struct key *key = &policy_keys[i];
		const struct setting *setting = &layers->settings[i];
		struct strings entries = { 0 };
		if (!in_section(key->name, section))
			continue;
		for (size_t j = 0; j < setting->count; j++)
			strings_add(out->arena, &entries,
				    as_unicode(out->arena, setting->entries[j].text));
		if (entries.count && key->type == TYPE_PATHS)
			add_paths(out, key, setting);
		else if (entries.count)
			entries_add_json(out, key_leaf(key), key, entries);
		else if (setting->scalar != key->initial)
			scalar_add_json(out, key_leaf(key), key, setting->scalar);
	}
}

const char *layers_as_file(const struct layers *layers)
{
	struct text out = { .arena = layers->arena };
	json_begin_object(&out, NULL);
	add_keys(&out, layers, NULL);
	for (const struct section *section = policy_sections; section->name; section++) {
		struct text object = { .arena = layers->arena };
		json_begin_object(&object, NULL);
		add_keys(&object, layers, section->name);
		json_end_object(&object);
		if (strcmp(object.data, "{}") != 0)
			json_raw(&out, section->name, object.data);
	}
	json_end_object(&out);
	return arena_printf(layers->arena, "%s\n", json_indented(layers->arena, out.data));
}
