/* The ways in which a layer arrives. */
#include "compiler/layers.h"

#include <string.h>
#include <strings.h>

#include "compiler/values.h"

struct layers *layers_new(struct arena *arena)
{
	struct layers *layers = arena_new(arena, struct layers);
	layers->arena = arena;
	for (size_t i = 0; i < KEY_COUNT; i++)
		layers->settings[i] = (struct setting){ .scalar = policy_keys[i].initial,
							.identities.arena = arena };
	return layers;
}

struct report layers_report(struct layers *layers, struct failure *failure)
{
	return (struct report){ layers->arena, failure, &layers->warnings };
}

static const char *base_name(const char *path)
{
	const char *name = path;
	for (; *path; path++)
		if ((*path == '/' || *path == '\\') && path[1])
			name = path + 1;
	return name;
}

bool has_yaml_name(const char *name)
{
	const char *dot = strrchr(name, '.');
	return dot && (strcasecmp(dot, ".yaml") == 0 || strcasecmp(dot, ".yml") == 0);
}

bool layers_add_text(struct layers *layers, const char *name, struct bytes text,
		     enum policy_format format, struct failure *failure)
{
	struct report report = layers_report(layers, failure);
	bool yaml = format == FORMAT_YAML || (format == FORMAT_BY_NAME && has_yaml_name(name));
	const struct node *root;
	char *decoded;
	name = arena_strdup(layers->arena, name);
	return decode_source(&report, name, text, &decoded) &&
	       (yaml ? read_yaml(&report, name, decoded, &root)
		     : read_json(&report, name, decoded, LIMIT_NODES, &root)) &&
	       merge_document(layers, &report, base_name(name), root);
}

bool layers_add_file(struct layers *layers, const char *path, enum policy_format format,
		     struct failure *failure)
{
	struct report report = layers_report(layers, failure);
	bool from_stdin = strcmp(path, "-") == 0;
	struct bytes text;
	if (from_stdin && format == FORMAT_BY_NAME)
		return fail(failure, CODE_USAGE_ERROR,
			    "a policy on standard input needs --policy-format json or yaml");
	return read_source(&report, from_stdin ? NULL : path, &text) &&
	       layers_add_text(layers, from_stdin ? "stdin" : path, text, format, failure);
}

bool layers_add_entry(struct layers *layers, const char *origin, const char *key, const char *value,
		      struct failure *failure)
{
	struct report report = layers_report(layers, failure);
	const struct key *known = key_named(key);
	if (!known || !key_is_list(known))
		return fail(failure, CODE_USAGE_ERROR, "%s is not a list of a policy", key);
	origin = arena_strdup(layers->arena, origin);
	struct list_entry entry = {
		arena_strdup(layers->arena, value), { origin, 0, 0 }, origin, false
	};
	return merge_entry(layers, &report, known, entry);
}

bool layers_add_switch(struct layers *layers, const char *origin, const char *key,
		       struct failure *failure)
{
	const struct key *known = key_named(key);
	if (!known || known->type != TYPE_SWITCH)
		return fail(failure, CODE_USAGE_ERROR, "%s: %s is not a switch of a policy", origin,
			    key);
	layers->settings[known - policy_keys].scalar = 1;
	layers->settings[known - policy_keys].source = arena_strdup(layers->arena, origin);
	return true;
}

bool layers_add_flag(struct layers *layers, const struct key *key, const char *word,
		     struct failure *failure)
{
	const char *flag = key_text(key)->flag;
	if (key->type == TYPE_SWITCH) {
		layers->settings[key - policy_keys].scalar = !key->flag_clears;
		layers->settings[key - policy_keys].source = flag;
		return true;
	}
	if (key_is_list(key))
		return layers_add_entry(layers, flag, key->name, word, failure);
	struct report report = layers_report(layers, failure);
	struct node value = node_of_word(word, (struct where){ .name = flag });
	return merge_scalar(layers, &report, key, &value, flag);
}

const char *layers_source(const struct layers *layers, const struct key *key, const char *entry)
{
	const struct setting *setting = &layers->settings[key - policy_keys];
	if (!key_is_list(key))
		return setting->source;
	size_t position = keyset_find(&setting->identities, entry);
	return position < setting->count ? setting->entries[position].source : NULL;
}

struct strings layers_warnings(const struct layers *layers)
{
	struct strings all = { 0 };
	strings_add_all(layers->arena, &all, layers->warnings);
	strings_add_all(layers->arena, &all, layers->glob_warnings);
	return all;
}
