#include "broker/proxy/vault.h"

#include <string.h>

#include "broker/proxy/tls.h"
#include "policy/environment.h"

enum { LONGEST_KEY = 16 * 1024, SECRET_BYTES = 16 };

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
static bool check_url(struct arena *arena, const struct vault *vault,
		      const struct credential_rule *rule, struct failure *failure)
{
	/* What the command would have got, were there no proxy. */
	char **envp = environment_apply(arena, &(struct environment){ .set = vault->rules->set },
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

static bool add_entry(struct arena *arena, struct vault *vault, const char *entry,
		      struct failure *failure)
{
	struct credential made = { 0 };
	const char *problem = credential_parse(arena, entry, &made.rule);
	if (problem)
		return fail(failure, CODE_POLICY_PARSE_FAILED, "in network.credentials, %s",
			    problem);
	if (!made.rule.variable) {
		*arena_push(arena, vault->items, vault->count) = made;
		return true;
	}
	const char *key = environment_value(host_environment(arena), made.rule.variable);
	if (!key)
		return true;
	if (!fits_in_a_header(key))
		return fail_setup(failure, "proxy",
				  "%s cannot go in a header; set it to one line of ASCII, with no "
				  "space at either end",
				  made.rule.variable);
	const char *secret = secret_new(arena, failure);
	if (!secret || (made.rule.url_variable && !check_url(arena, vault, &made.rule, failure)))
		return false;
	made.stand_in = arena_printf(arena, "landstrip-stand-in-%s", secret);
	for (const struct credential *at = vault->items; at < vault->items + vault->count; at++)
		if (at->stand_in && !strcmp(at->rule.variable, made.rule.variable))
			made.stand_in = at->stand_in;
	*arena_push(arena, vault->items, vault->count) = made;
	return true;
}

bool vault_open(struct arena *arena, const struct environment *rules, struct vault *vault,
		struct failure *failure)
{
	*vault = (struct vault){ .rules = rules };
	for (size_t i = 0; i < rules->credentials.count; i++)
		if (!add_entry(arena, vault, rules->credentials.items[i], failure))
			return false;
	return true;
}

bool vault_fill(struct arena *arena, struct vault *vault, struct failure *failure)
{
	if (!vault->count)
		return true;
	const char *missing = tls_load();
	if (missing)
		return fail_setup(failure, "proxy", "network.credentials cannot protect %s: %s",
				  vault->items[0].rule.name, missing);
	if (!server_process_hide())
		return fail_setup(failure, "proxy", "the proxy cannot hide its memory");
	char **envp = host_environment(arena);
	bool secure = false;
	for (struct credential *at = vault->items; at < vault->items + vault->count; at++) {
		if (at->stand_in)
			at->key = arena_strdup(arena, environment_value(envp, at->rule.variable));
		secure |= at->rule.secure;
	}
	environment_erase_keys(arena, vault->rules, envp);
	return !secure || tls_load_trust() ||
	       fail_setup(failure, "proxy", "OpenSSL cannot load the trusted certificates");
}

void vault_add_variables(struct arena *arena, const struct vault *vault, uint16_t port,
			 struct strings *variables)
{
	for (const struct credential *at = vault->items; at < vault->items + vault->count; at++) {
		struct strings own = { 0 };
		if (at->stand_in)
			strings_add(arena, &own,
				    arena_printf(arena, "%s=%s", at->rule.variable, at->stand_in));
		if (at->rule.url_variable)
			strings_add(arena, &own,
				    arena_printf(arena, "%s=http://127.0.0.1:%u%s",
						 at->rule.url_variable, port, at->rule.base));
		*variables = variables_join(arena, own, *variables);
	}
}
