/* The model keys that agents keep in the user's files, which `stored` in network.credentials names. */
#include "broker/proxy/key_sources.h"

#include <cJSON.h>
#include <string.h>

#include "base/host.h"
#include "policy/environment.h"
#include "policy/git/settings.h"
#include "policy/private_home.h"
#include "policy/secret.h"

enum { SHORTEST_STORED = 20 };

static const char *value_in(struct arena *arena, const char *text, const char *setting)
{
	char *bare = arena_strdup(arena, text);
	cJSON_Minify(bare); /* takes comments out */
	cJSON *tree = cJSON_Parse(text);
	cJSON *item = tree = tree ? tree : cJSON_Parse(bare);
	struct strings names = text_split(arena, setting, ".");
	for (size_t i = 0; i < names.count; i++)
		item = cJSON_GetObjectItemCaseSensitive(item, names.items[i]);
	const char *value = cJSON_IsString(item) ? arena_strdup(arena, item->valuestring) : "";
	cJSON_Delete(tree);
	struct secret_spans spans = secrets_of_text(arena, bytes_of(tree ? "" : text));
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

static void add_keys(struct arena *arena, const struct policy *policy, const char *entry,
		     struct vault *vault)
{
	struct strings stored = member_values(arena, entry, "stored");
	const char *gateway = member_value(arena, entry, "upstreamVariable");
	struct credential_rule rule;
	if (!stored.count || credential_parse(arena, entry, &rule) || rule.url_variable ||
	    (gateway && environment_value(host_environment(arena), gateway)))
		return;
	size_t first = vault->count;
	rule.variable = rule.command = rule.file = NULL;
	for (size_t i = 0; i < stored.count; i++) {
		const char *place = stored.items[i], *mark = strrchr(place, '#');
		int length = (int)(mark ? (size_t)(mark - place) : strlen(place));
		struct strings paths = settings_sources(
			arena, policy, arena_printf(arena, "from=%.*s\n", length, place));
		struct bytes content;
		if (!paths.count || git_read_file(arena, paths.items[0], &content) || !content.size)
			continue;
		const char *text = (const char *)content.data;
		/* The key may be meant for another host, or its file has to stay writable. */
		if (words_match("base_url BASE_URL baseUrl baseURL \"refresh_token\"", text,
				text_holds)) {
			vault->count = first;
			return;
		}
		const char *key = mark ? value_in(arena, text, mark + 1) : "";
		if (is_key(key))
			*arena_push(arena, vault->items, vault->count) = (struct credential){
				.rule = rule,
				.key = key,
				.stand_in = credential_stand_in(
					arena, arena_printf(arena, "%s\n%s", rule.name, place), key,
					NULL),
				.stored_in = paths.items[0],
			};
	}
}

void stored_keys_add(struct arena *arena, const struct policy *policy, struct vault *vault)
{
	struct strings entries = policy->ir->environment.credentials;
	for (size_t i = 0; i < entries.count; i++)
		add_keys(arena, policy, entries.items[i], vault);
}
