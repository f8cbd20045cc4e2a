/* The model keys that agents keep in the user's files, which `stored` in network.credentials names. */
#include "broker/proxy/key_sources.h"

#include <string.h>

#include "base/host.h"
#include "grammar/json_scan.h"
#include "policy/environment.h"
#include "policy/git/settings.h"
#include "policy/private_home.h"
#include "policy/secret.h"

enum { SHORTEST_STORED = 20 };

cJSON *settings_json(struct arena *arena, const char *text)
{
	char *bare = arena_strdup(arena, text), *comma = NULL;
	const char *at = bare + (text_starts_with(text, "\xef\xbb\xbf") ? 3 : 0);
	bool empty = true;
	for (enum json_token token = JSON_SPACE; token != JSON_END && token <= JSON_SCALAR;) {
		char *start = bare + (at - bare);
		if ((token = json_scan(&at)) == JSON_COMMENT)
			memset(start, ' ', (size_t)(at - start));
		if (token == JSON_CLOSE && comma)
			*comma = ' ';
		if (token > JSON_COMMENT) {
			comma = token == JSON_COMMA ? start : NULL;
			empty = false;
		}
	}
	cJSON *tree = cJSON_Parse(empty ? "{}" : bare);
	if (cJSON_IsObject(tree))
		return tree;
	cJSON_Delete(tree);
	return NULL;
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as cJSON parses */
static void add_named(struct arena *arena, const cJSON *tree, const char *name, struct strings *all)
{
	for (const cJSON *item = tree ? tree->child : NULL; item; item = item->next)
		if (cJSON_IsString(item) && item->string && !strcmp(item->string, name))
			strings_add(arena, all, arena_strdup(arena, item->valuestring));
		else
			add_named(arena, item, name, all);
}

const char *stored_value(struct arena *arena, const char *text, const char *setting,
			 struct strings *all)
{
	cJSON *tree = settings_json(arena, text), *item = tree;
	struct strings names = text_split(arena, setting, ".");
	for (size_t i = 0; i < names.count; i++) {
		if (i + 1 == names.count)
			add_named(arena, item, names.items[i], all);
		item = cJSON_GetObjectItemCaseSensitive(item, names.items[i]);
	}
	const char *value = cJSON_IsString(item) ? arena_strdup(arena, item->valuestring) : "";
	bool is_json = tree;
	cJSON_Delete(tree);
	struct secret_spans spans = secrets_of_text(arena, bytes_of(is_json ? "" : text));
	for (size_t i = 0; i < spans.count; i++) {
		const char *start = text + spans.items[i].start,
			   *end = start + spans.items[i].length;
		while (start > text && !strchr("=\"' \t\n", start[-1]))
			start--;
		if (!strcmp(spans.items[i].name, setting))
			value = arena_strndup(arena, start, (size_t)(end - start));
	}
	return value;
}

/* Such a setting may instead name a command, a file or a variable. */
static bool is_key(const char *value)
{
	return strlen(value) >= SHORTEST_STORED && strlen(value) <= LONGEST_KEY &&
	       value[strspn(value, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_")] &&
	       !value[strspn(value, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
				    "0123456789_-.")];
}

/* Binding takes time, so it waits until a file names a URL. */
static bool is_users_own(struct arena *arena, struct policy *policy, const char *path)
{
	struct policy bound = *policy;
	if (!policy->matcher &&
	    !policy_bind(arena, policy->ir, &policy->place, &bound, &(struct failure){ 0 }))
		return false;
	*policy = bound;
	return !path_is_commands(arena, policy, path);
}

/* Adds nothing unless the proxy can hold the keys for every one of these URLs. */
static void hold(struct arena *arena, const char *entry, struct strings urls, struct vault found,
		 struct vault *vault)
{
	size_t before = vault->count;
	for (size_t i = 0; i < urls.count * found.count; i++) {
		const char *url = urls.items[i / found.count];
		struct credential made = found.items[i % found.count];
		if (strpbrk(url, "\r\n") ||
		    credential_parse(arena, arena_printf(arena, "upstream=%s\n%s", url, entry),
				     &made.rule) ||
		    made.rule.url_variable) {
			vault->count = before;
			return;
		}
		made.rule.variable = made.rule.command = made.rule.file = NULL;
		made.stand_in = credential_stand_in(
			arena, arena_printf(arena, "%s\n%s", made.rule.name, made.stand_in),
			made.key, NULL);
		/* A file gets one stand-in for a key, whichever entries hold that. */
		for (size_t j = 0; j < vault->count; j++)
			if (vault->items[j].stored_in && !strcmp(vault->items[j].key, made.key))
				made.stand_in = vault->items[j].stand_in;
		*arena_push(arena, vault->items, vault->count) = made;
	}
}

/*
 * The client sends the key to the one URL that the user names, in a variable or a stored setting, and
 * to any that a single model has for itself.
 */
static void add_keys(struct arena *arena, struct policy *policy, const char *entry,
		     struct vault *vault)
{
	struct strings stored = member_values(arena, entry, "stored"), urls = { 0 }, seen = { 0 };
	const char *variable = member_value(arena, entry, "upstreamVariable");
	const char *url = variable ? environment_value(host_environment(arena), variable) : NULL;
	struct strings models = { 0 };
	struct vault found = { 0 };
	if (url)
		strings_add(arena, &urls, url);
	for (size_t i = 0; i < stored.count; i++) {
		const char *place = stored.items[i], *mark = strrchr(place, '#');
		int length = (int)(mark ? (size_t)(mark - place) : strlen(place));
		struct strings paths = settings_sources(
			arena, policy, arena_printf(arena, "from=%.*s\n", length, place));
		struct bytes content;
		if (!paths.count || git_read_file(arena, paths.items[0], &content) || !content.size)
			continue;
		const char *text = (const char *)content.data;
		struct strings all = { 0 };
		const char *value = mark ? stored_value(arena, text, mark + 1, &all) : "";
		/* The file has to stay writable, or may name a host in a form that is not read here. */
		if (strstr(text, "\"refresh_token\"") ||
		    (!strstr(place, ".json") && words_match("base_url BASE_URL", text, text_holds)))
			return;
		/* Of two files with one name, the agent gets the first. */
		bool is_first = !strings_have(seen, path_leaf(place));
		strings_add(arena, &seen, path_leaf(place));
		if (is_first && (*value || all.count) && words_match("URL Url", mark, text_holds)) {
			if (!is_users_own(arena, policy, paths.items[0]))
				return;
			if (*value)
				strings_add(arena, &urls, value);
			strings_add_all(arena, &models, all);
		}
		/* A key that is there twice may also be for a provider that no entry knows. */
		const char *first = is_key(value) ? strstr(text, value) : NULL;
		if (first && !strstr(first + 1, value))
			*arena_push(arena, found.items, found.count) = (struct credential){
				.key = value, .stand_in = place, .stored_in = paths.items[0]
			};
	}
	urls = strings_sorted_once(arena, urls);
	if (urls.count > 1)
		return;
	url = urls.count ? urls.items[0] : member_value(arena, entry, "upstream");
	strings_add(arena, &models, url ? url : "");
	hold(arena, entry, strings_sorted_once(arena, models), found, vault);
}

void stored_keys_add(struct arena *arena, const struct policy *policy, struct vault *vault)
{
	struct strings entries = policy->ir->environment.credentials;
	struct policy copy = *policy;
	for (size_t i = 0; i < entries.count; i++)
		add_keys(arena, &copy, entries.items[i], vault);
}
