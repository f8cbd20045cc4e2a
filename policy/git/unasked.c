#include "policy/git/unasked.h"

#include <string.h>
#include <strings.h>

#include "base/text.h"
#include "policy/domain.h"

/* The NAME of "remote.NAME.KEY", or NULL. */
static const char *remote_name(struct arena *arena, const char *key)
{
	const char *name = git_key_is(key, "remote.*") ? key + strlen("remote.") : "";
	const char *dot = strrchr(name, '.');
	return dot ? arena_strndup(arena, name, (size_t)(dot - name)) : NULL;
}

static bool is_false(const char *value)
{
	static const char *const words[] = { "false", "no", "off", "0", "" };
	for (size_t i = 0; value && i < COUNT_OF(words); i++)
		if (!strcasecmp(value, words[i]))
			return true;
	return false;
}

/* A filter alone makes a promisor too. */
static const char *promisor_of(struct arena *arena, const struct git_setting *setting)
{
	if (git_key_is(setting->key, "extensions.partialclone"))
		return setting->value;
	return git_key_is(setting->key, "remote.*.partialclonefilter") ||
			       (git_key_is(setting->key, "remote.*.promisor") &&
				!is_false(setting->value))
		       ? remote_name(arena, setting->key)
		       : NULL;
}

struct strings git_promisors(struct arena *arena, const struct git_settings *settings)
{
	struct strings names = { 0 };
	for (size_t i = 0; i < settings->count; i++) {
		const char *name = promisor_of(arena, &settings->items[i]);
		if (name)
			strings_add(arena, &names, name);
	}
	return names;
}

static bool is_prefetched(const struct git_settings *settings)
{
	for (size_t i = 0; i < settings->count; i++)
		if (git_key_is(settings->items[i].key, "maintenance.strategy") ||
		    git_key_is(settings->items[i].key, "maintenance.prefetch.schedule"))
			return true;
	return false;
}

/*
 * Each source is an address, under the key that makes git contact it. A remote with no URL here
 * takes one from another file or from its own name. It is listed by that name after a newline,
 * which no address that a command may set has.
 */
static struct git_settings sources_of(struct arena *arena, const struct git_guard *guard,
				      const struct git_settings *settings)
{
	struct keyset remotes = { .arena = arena }, located = remotes;
	struct strings keys = { 0 };
	struct git_settings sources = { 0 };
	bool all = is_prefetched(settings);
	for (size_t i = 0; i < guard->promisors.count; i++)
		if (keyset_add_text(&remotes, guard->promisors.items[i]))
			strings_add(
				arena, &keys,
				arena_printf(arena, "remote.%s.url", guard->promisors.items[i]));
	for (size_t i = 0; i < settings->count; i++) {
		const char *name = promisor_of(arena, &settings->items[i]);
		if (!name && all)
			name = remote_name(arena, settings->items[i].key);
		if (name && keyset_add_text(&remotes, name))
			strings_add(arena, &keys, settings->items[i].key);
	}
	for (size_t i = 0; remotes.count && i < settings->count; i++) {
		const struct git_setting *url = &settings->items[i];
		const char *name =
			git_key_is(url->key, "remote.*.url") ? remote_name(arena, url->key) : NULL;
		size_t position = name && url->value ? keyset_find(&remotes, name) : keys.count;
		if (position >= keys.count)
			continue;
		keyset_add_text(&located, name);
		*arena_push(arena, sources.items, sources.count) =
			(struct git_setting){ .key = keys.items[position], .value = url->value };
	}
	for (size_t i = 0; i < keys.count; i++)
		if (!keyset_has_text(&located, keyset_text(&remotes, i)))
			*arena_push(arena, sources.items, sources.count) = (struct git_setting){
				.key = keys.items[i],
				.value = arena_printf(arena, "\n%s", keyset_text(&remotes, i))
			};
	return sources;
}

void git_note_sources(struct arena *arena, struct git_guard *guard,
		      const struct git_settings *settings)
{
	struct git_settings sources = sources_of(arena, guard, settings);
	for (size_t i = 0; i < sources.count; i++)
		if (*sources.items[i].value != '\n')
			strings_add(arena, &guard->sources, sources.items[i].value);
}

/* Only the plainest URL counts, so that git cannot read another host in it than we do. */
static bool is_within_reach(struct arena *arena, const struct policy *policy, const char *url)
{
	const struct network *network = &policy->ir->network;
	const char *path = text_starts_with(url, "file://") ? url + strlen("file://") : url;
	if (*path == '/') {
		const char *real = place_follow(arena, &policy->place, "/", path).path;
		return !strchr(path, '%') && git_guards(policy, real) &&
		       policy->place.look(arena, real).type == ENTRY_FOLDER &&
		       policy_decide(policy, OP_READ, real).allowed;
	}
	bool secure = text_starts_with(url, "https://");
	if (!secure && !text_starts_with(url, "http://"))
		return false;
	const char *host = strchr(url, '/') + strlen("//");
	int length = (int)strspn(host, "abcdefghijklmnopqrstuvwxyz0123456789.-:");
	const char *port = memchr(host, ':', (size_t)length) ? "" : secure ? ":443" : ":80";
	struct endpoint target;
	return host[length] == '/' &&
	       endpoint_parse(arena_printf(arena, "%.*s%s", length, host, port), &target) &&
	       (network->allow_all || (policy->proxied && domain_decide(network, &target).allowed));
}

struct keyset git_new_sources(struct arena *arena, const struct policy *policy,
			      const char *repository, const struct git_settings *before,
			      const struct git_settings *after)
{
	const struct git_guard *guard = policy->git;
	struct git_settings old = sources_of(arena, guard, before);
	struct git_settings now = sources_of(arena, guard, after);
	struct keyset known = { .arena = arena };
	for (size_t i = 0; i < guard->sources.count; i++)
		keyset_add_text(&known, guard->sources.items[i]);
	for (size_t i = 0; i < old.count; i++)
		keyset_add_text(&known, old.items[i].value);
	struct keyset keys = { .arena = arena };
	for (size_t i = 0; i < now.count; i++)
		if (!keyset_has_text(&known, now.items[i].value) &&
		    (git_is_users(policy, repository) ||
		     !is_within_reach(arena, policy, now.items[i].value)))
			keyset_add_text(&keys, now.items[i].key);
	return keys;
}
