#include "project/settings_tree.h"

#include <string.h>

#include "base/text.h"
#include "broker/proxy/key_sources.h"
#include "policy/pattern.h"
#include "policy/secret.h"
#include "policy/spelling.h"

cJSON *tree_read(struct arena *arena, const char *format, const char *text)
{
	return !strcmp(format, "toml") ? toml_read(arena, text) : settings_json(arena, text);
}

const char *tree_write(struct arena *arena, const char *format, const cJSON *tree)
{
	if (!strcmp(format, "toml"))
		return toml_write(arena, tree);
	char *printed = cJSON_Print(tree);
	const char *text = arena_strdup(arena, printed ? printed : "");
	cJSON_free(printed);
	return text;
}

static bool is_listed(struct strings patterns, const char *name)
{
	for (size_t i = patterns.count; i--;)
		if (pattern_matches_name(patterns.items[i] + (*patterns.items[i] == '!'), name,
					 strlen(name), true))
			return *patterns.items[i] != '!';
	return false;
}

static void mask(struct arena *arena, cJSON *item, const char *name)
{
	char *text = item->valuestring;
	size_t quotes = cJSON_IsRaw(item) ? strspn(text, *text == '"' ? "\"" : "'") : 0;
	if (cJSON_IsRaw(item) && (!quotes || 2 * quotes >= strlen(text)))
		return;
	struct secret_spans spans = secrets_of_value(
		arena, name, arena_strndup(arena, text + quotes, strlen(text) - 2 * quotes));
	for (size_t i = 0; i < spans.count; i++)
		secret_overwrite(arena, spans.items[i], text + quotes);
}

/* NOLINTNEXTLINE(misc-no-recursion): the readers bound the depth */
void tree_filter(const struct tree_filter *filter, cJSON *tree, const char *name)
{
	struct arena *arena = filter->arena;
	/* In a command line, an option names the value after it. */
	const char *option = NULL, *own = tree->string ? tree->string : "";
	for (cJSON *item = tree->child, *next; item; item = next) {
		const char *key = item->string, *value = item->valuestring;
		const char *part = key && *key == '/' && paths_overlap(key, filter->project)
					   ? "${project}"
					   : key;
		const char *full =
			key ? arena_printf(arena, "%s%s%s", name, *name ? "." : "", part) : name;
		bool was_table = cJSON_IsObject(item) && item->child;
		next = item->next;
		tree_filter(filter, item, full);
		if (value && is_listed(filter->key_ends, full))
			cJSON_SetValuestring(item, filter->stand_in(filter->context, value));
		else if (value && !is_listed(filter->reveal, full))
			mask(arena, item, key ? key : option ? option : own);
		option = value && item->valuestring[cJSON_IsRaw(item)] == '-'
				 ? arena_strdup(arena, item->valuestring)
				 : NULL;
		if (was_table ? !item->child : !is_listed(filter->keep, full))
			cJSON_Delete(cJSON_DetachItemViaPointer(tree, item));
		else if (key && part == key && filter->from && path_within(key, filter->from) &&
			 !path_within(key, filter->to))
			cJSON_AddItemToObject(
				tree,
				arena_printf(arena, "%s%s", filter->to, key + strlen(filter->from)),
				cJSON_DetachItemViaPointer(tree, item));
	}
}

/* NOLINTNEXTLINE(misc-no-recursion) */
void tree_follow(cJSON *tree, const cJSON *before, const cJSON *after, bool joins_lists)
{
	for (const cJSON *old = before ? before->child : NULL; old; old = old->next) {
		if (!old->string || cJSON_GetObjectItemCaseSensitive(after, old->string))
			continue;
		cJSON *own = cJSON_GetObjectItemCaseSensitive(tree, old->string);
		if (cJSON_IsObject(own) && cJSON_IsObject(old))
			tree_follow(own, old, NULL, false);
		if (!cJSON_IsObject(own) || !own->child)
			cJSON_Delete(cJSON_DetachItemViaPointer(tree, own));
	}
	for (const cJSON *item = after ? after->child : NULL; item; item = item->next) {
		const cJSON *old = cJSON_GetObjectItemCaseSensitive(before, item->string);
		cJSON *own = cJSON_GetObjectItemCaseSensitive(tree, item->string);
		if (cJSON_IsObject(own) && cJSON_IsObject(item)) {
			tree_follow(own, old, item, joins_lists);
		} else if (joins_lists && cJSON_IsArray(own) && cJSON_IsArray(item)) {
			for (const cJSON *entry = item->child; entry; entry = entry->next)
				cJSON_AddItemToArray(own, cJSON_Duplicate(entry, true));
		} else if (!cJSON_Compare(old, item, true)) {
			cJSON_Delete(cJSON_DetachItemViaPointer(tree, own));
			cJSON_AddItemToObject(tree, item->string, cJSON_Duplicate(item, true));
		}
	}
}

/* NOLINTNEXTLINE(misc-no-recursion) */
bool tree_take_back(struct arena *arena, struct strings listed, const char *name, cJSON *real,
		    const cJSON *seed, const cJSON *own)
{
	bool changed = false;
	for (cJSON *item = cJSON_IsObject(real) ? real->child : NULL, *next; item; item = next) {
		const cJSON *old = cJSON_GetObjectItemCaseSensitive(seed, item->string);
		const cJSON *now = cJSON_GetObjectItemCaseSensitive(own, item->string);
		const char *full =
			arena_printf(arena, "%s%s%s", name, *name ? "." : "", item->string);
		next = item->next;
		if (cJSON_IsObject(item))
			changed |= tree_take_back(arena, listed, full, item, old, now);
		else if (now && now->type == item->type && is_listed(listed, full) &&
			 cJSON_Compare(item, old, true) && !cJSON_Compare(item, now, true))
			changed |=
				cJSON_ReplaceItemViaPointer(real, item, cJSON_Duplicate(now, true));
	}
	return changed;
}
