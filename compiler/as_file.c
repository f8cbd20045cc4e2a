/* The merged policy, written as one policy file. */
#include <string.h>

#include "base/json.h"
#include "compiler/layers.h"
#include "compiler/compiler.h"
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

static bool has_entry(const struct setting *setting, const struct list_entry *entry)
{
	for (size_t i = 0; i < setting->count; i++)
		if (setting->entries[i].literal == entry->literal &&
		    !strcmp(setting->entries[i].text, entry->text))
			return true;
	return false;
}

static struct setting beyond(struct arena *arena, const struct setting *whole,
			     const struct setting *base)
{
	struct setting rest = { .scalar = whole->scalar };
	for (size_t i = 0; i < whole->count; i++)
		if (!has_entry(base, &whole->entries[i]))
			*arena_push(arena, rest.entries, rest.count) = whole->entries[i];
	return rest;
}

static void add_keys(struct text *out, const struct layers *layers, const struct layers *base,
		     const char *section)
{
	for (size_t i = 0; i < KEY_COUNT; i++) {
		const struct key *key = &policy_keys[i];
		struct setting rest = beyond(out->arena, &layers->settings[i], &base->settings[i]);
		struct strings entries = { 0 };
		if (!in_section(key->name, section))
			continue;
		for (size_t j = 0; j < rest.count; j++)
			strings_add(out->arena, &entries,
				    as_unicode(out->arena, rest.entries[j].text));
		if (entries.count && key->type == TYPE_PATHS)
			add_paths(out, key, &rest);
		else if (entries.count)
			entries_add_json(out, key_leaf(key), key, entries);
		else if (rest.scalar != base->settings[i].scalar)
			scalar_add_json(out, key_leaf(key), key, rest.scalar);
	}
}

/* Gives the names that were needed: one that an earlier one extends is not. */
static struct strings merge_profiles(struct layers *base, struct strings profiles)
{
	struct strings needed = { 0 };
	struct failure failure;
	for (size_t i = 0; i < profiles.count; i++) {
		size_t before = base->profiles.count;
		if (layers_add_profile(base, profiles.items[i], &failure) &&
		    base->profiles.count > before)
			strings_add(base->arena, &needed, profiles.items[i]);
	}
	return needed;
}

const char *layers_as_extension(const struct layers *layers, struct strings profiles)
{
	struct layers *base = layers_new(layers->arena);
	struct strings extends = merge_profiles(base, profiles);
	struct text out = { .arena = layers->arena };
	json_begin_object(&out, NULL);
	if (extends.count)
		json_strings(&out, KEY_EXTENDS, extends);
	add_keys(&out, layers, base, NULL);
	for (const struct section *section = policy_sections; section->name; section++) {
		struct text object = { .arena = layers->arena };
		json_begin_object(&object, NULL);
		add_keys(&object, layers, base, section->name);
		json_end_object(&object);
		if (strcmp(object.data, "{}") != 0)
			json_raw(&out, section->name, object.data);
	}
	json_end_object(&out);
	return arena_printf(layers->arena, "%s\n", json_indented(layers->arena, out.data));
}
