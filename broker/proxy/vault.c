#include "broker/proxy/vault.h"

#include <string.h>

#include "base/console.h"
#include "base/files.h"
#include "broker/proxy/key_sources.h"
#include "broker/proxy/tls.h"
#include "policy/environment.h"
#include "policy/git/remotes.h"
#include "policy/indirect.h"
#include "policy/masks.h"
#include "policy/private_home.h"
#include "policy/spelling.h"

enum { SECRET_BYTES = 16 };

const char *secret_new(struct arena *arena, struct failure *failure)
{
	unsigned char bytes[SECRET_BYTES];
	if (!random_fill(bytes, sizeof(bytes))) {
		fail_setup(failure, "proxy", "the system gave no random bytes for the token");
		return NULL;
	}
	return hex_of(arena, bytes, sizeof(bytes));
}

bool secret_is(const char *given, const char *secret)
{
	size_t length = strlen(secret);
	volatile unsigned char difference = 0;
	if (strlen(given) != length)
		return false;
	for (size_t i = 0; i < length; i++)
		difference |= (unsigned char)(given[i] ^ secret[i]);
	return difference == 0;
}

static bool same_url(const char *url, const char *upstream)
{
	size_t length = strlen(upstream);
	return !strncmp(url, upstream, length) && (!url[length] || !strcmp(url + length, "/"));
}

/* To follow it would send the key where the policy does not, and to ignore it might as well. */
static bool check_url(struct arena *arena, const struct environment *rules,
		      const struct vault *vault, const struct credential_rule *rule,
		      struct failure *failure)
{
	/* What the command would have got, were there no proxy. */
	char **envp = environment_apply(arena, &(struct environment){ .set = rules->set },
					host_environment(arena), NULL, false);
	const char *url = environment_value(envp, rule->url_variable);
	if (url && !same_url(url, rule->upstream))
		return fail_setup(failure, "proxy",
				  "%s is set, and is not %s, the one place to which "
				  "network.credentials sends %s; unset it, or add an entry for %s "
				  "with that URL as its upstream",
				  rule->url_variable, rule->upstream, rule->variable,
				  rule->variable);
	for (size_t i = 0; i < vault->count; i++) {
		const struct credential_rule *other = &vault->items[i].rule;
		if (other->url_variable && !strcmp(other->url_variable, rule->url_variable) &&
		    strcmp(other->upstream, rule->upstream) != 0)
			return fail_setup(failure, "proxy",
					  "network.credentials gives %s two upstreams, for %s and "
					  "for %s; unset one of those",
					  rule->url_variable, other->variable, rule->variable);
	}
	return true;
}

static bool fits_in_a_header(const char *key)
{
	for (const char *at = key; *at; at++)
		if (*at < ' ' || *at > '~')
			return false;
	return *key != ' ' && key[strlen(key) - 1] != ' ' && strlen(key) <= LONGEST_KEY;
}

/* The key goes where the user's client would send it outside. The first of two members counts. */
static const char *with_users_upstream(struct arena *arena, const char *entry)
{
	const char *name = member_value(arena, entry, "upstreamVariable");
	const char *url = name ? environment_value(host_environment(arena), name) : NULL;
	if (!url)
		return entry;
	url = arena_strndup(arena, url, strcspn(url, "\r\n"));
	return text_starts_with(url, "https://")
		       ? arena_printf(arena, "upstream=%s\n%s", url, entry)
		       : arena_printf(arena, "upstream=%s\nurlVariable=%s\n%s", url, name, entry);
}

/* Entries with one variable have one key. */
static const struct credential *earlier_with(const struct vault *vault, const char *variable)
{
	for (const struct credential *at = vault->items; at < vault->items + vault->count; at++)
		if (at->rule.variable && !at->rule.file && !strcmp(at->rule.variable, variable))
			return at;
	return NULL;
}

bool vault_open(struct arena *arena, const struct environment *rules, struct vault *vault,
		struct failure *failure)
{
	*vault = (struct vault){ 0 };
	for (size_t i = 0; i < rules->credentials.count; i++) {
		struct credential_rule rule;
		const char *entry = with_users_upstream(arena, rules->credentials.items[i]);
		const char *problem = credential_parse(arena, entry, &rule);
		if (rule.variable && !rule.file && !rule.command &&
		    !earlier_with(vault, rule.variable) &&
		    !environment_value(host_environment(arena), rule.variable))
			continue;
		if (problem)
			return fail(failure, CODE_POLICY_PARSE_FAILED,
				    "in network.credentials, %s%s", problem,
				    entry == rules->credentials.items[i]
					    ? ""
					    : "; it comes from the entry's upstreamVariable");
		if (rule.url_variable && !check_url(arena, rules, vault, &rule, failure))
			return false;
		arena_push(arena, vault->items, vault->count)->rule = rule;
	}
	return true;
}

bool vault_needs_binding(const struct vault *vault)
{
	for (const struct credential *at = vault->items; at < vault->items + vault->count; at++)
		if (at->rule.file || at->rule.command || at->rule.registries)
			return true;
	return false;
}

/* Any local user can reach the proxy's own URL, where only the stand-in shows who is asking. */
static const char *salt_of_project(struct arena *arena, const struct place *place,
				   struct failure *failure)
{
	const char *note =
		state_note(arena, folder_of_notes(arena, place), "salt", project_top(arena, place));
	const char *fresh = secret_new(arena, failure);
	struct failure ignored;
	struct bytes kept;
	if (!note || !fresh || !folder_make_private(arena, path_folder(arena, note), &ignored))
		return fresh;
	file_write_new(arena, note, bytes_of(fresh), &ignored);
	return !git_read_file(arena, note, &kept) && kept.size == strlen(fresh)
		       ? (const char *)kept.data
		       : fresh;
}

/* A project's own settings could aim the user's login at any host, so they are not read. */
static struct vault users_registries(struct arena *arena, const struct policy *policy,
				     const char *entry)
{
	struct strings paths = settings_sources(arena, policy, entry), texts = { 0 };
	struct bytes text;
	for (size_t i = 0; i < paths.count; i++)
		if (!git_read_file(arena, paths.items[i], &text) && text.size &&
		    !path_is_commands(arena, policy, paths.items[i]))
			strings_add(arena, &texts, (const char *)text.data);
	return registries_read(arena, texts, host_environment(arena));
}

static bool is_sent_by_url(const struct vault *vault, const char *variable)
{
	for (const struct credential *at = vault->items; at < vault->items + vault->count; at++)
		if (at->rule.url_variable && !strcmp(at->rule.variable, variable))
			return true;
	return false;
}

static bool fetch_key(struct arena *arena, const struct policy *policy, const struct vault *vault,
		      struct credential *made, struct failure *failure)
{
	const char *name = made->rule.variable, *salt = NULL;
	const char *given = environment_value(host_environment(arena), name);
	const struct credential *first = earlier_with(vault, name);
	if (first && first < made && !made->rule.file) {
		made->key = first->key;
		made->stand_in = first->stand_in;
		return true;
	}
	if (given)
		made->key = arena_strdup(arena, given);
	else if (made->rule.file)
		key_from_file(arena, policy, made);
	else
		made->key = key_from_command(arena, policy, &made->rule);
	if (!made->key || made->stand_in)
		return true;
	if (is_sent_by_url(vault, name) &&
	    !(salt = salt_of_project(arena, &policy->place, failure)))
		return false;
	made->stand_in = credential_stand_in(arena, name, made->key, salt);
	made->assignment = arena_printf(arena, "%s=%s", name, made->stand_in);
	return true;
}

static bool keep(struct arena *arena, struct credential made, uint16_t port, struct vault *kept,
		 struct failure *failure)
{
	struct strings own = { 0 };
	if (made.key && !fits_in_a_header(made.key))
		return fail_setup(
			failure, "proxy",
			"the key for %s cannot go in a header; make it one line of ASCII, with no "
			"space at either end",
			made.rule.name);
	/* Settings may take a login from a variable whose name does not give it away. */
	for (char **at = host_environment(arena); made.key && !made.stand_in && *at; at++) {
		const char *name = arena_strndup(arena, *at, strcspn(*at, "="));
		const char *value = *at + strlen(name) + (strchr(*at, '=') != NULL);
		if (strlen(value) >= SHORTEST_PASSWORD &&
		    (!strcmp(value, made.key) || (made.password && !strcmp(value, made.password))))
			strings_add(arena, &own, arena_printf(arena, "%s=landstrip", name));
	}
	if (made.assignment && !strings_have(own, made.assignment))
		strings_add(arena, &own, made.assignment);
	if (made.rule.url_variable)
		strings_add(arena, &own,
			    arena_printf(arena, "%s=http://127.0.0.1:%u%s", made.rule.url_variable,
					 port, made.rule.base));
	kept->variables = variables_join(arena, own, kept->variables);
	*arena_push(arena, kept->items, kept->count) = made;
	return true;
}

static bool fetch_all(struct arena *arena, const struct policy *policy, uint16_t port,
		      struct vault *vault, struct failure *failure)
{
	struct vault kept = { 0 };
	struct strings warnings = { 0 };
	for (struct credential *at = vault->items; at < vault->items + vault->count; at++) {
		if (at->rule.variable && !fetch_key(arena, policy, vault, at, failure))
			return false;
		struct vault found = { .items = at, .count = at->key || !at->rule.variable };
		if (at->rule.registries)
			found = users_registries(arena, policy, at->rule.registries);
		if (at->rule.remotes_host && found.count)
			at->rule.remotes = git_own_remotes(arena, &policy->place,
							   at->rule.remotes_host, &warnings);
		for (size_t i = 0; i < found.count; i++)
			if (!keep(arena, found.items[i], port, &kept, failure))
				return false;
	}
	warnings = strings_sorted_once(arena, warnings);
	for (size_t i = 0; i < warnings.count; i++)
		console_warn(warnings.items[i]);
	*vault = kept;
	return true;
}

bool vault_fill(struct arena *arena, const struct policy *policy, uint16_t port,
		struct vault *vault, struct failure *failure)
{
	const char *missing = tls_load();
	if (missing)
		return fail_setup(failure, "proxy", "network.credentials cannot protect %s: %s",
				  vault->items[0].rule.name, missing);
	if (!server_process_hide())
		return fail_setup(failure, "proxy", "the proxy cannot hide its memory");
	if (!fetch_all(arena, policy, port, vault, failure))
		return false;
	environment_erase_keys(arena, &policy->ir->environment, host_environment(arena));
	return true;
}
