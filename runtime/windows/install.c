/* Makes and removes an installation. Until either is done, its state says that it is incomplete. */
#include "runtime/windows/installation.h"

#include <string.h>

#include "base/console.h"
#include "base/text.h"

static bool bad_option(struct failure *failure, const char *option, const char *problem)
{
	return fail(failure, CODE_USAGE_ERROR, "%.200s %s", option, problem);
}

static bool parse_range(struct arena *arena, const char *text, struct pool_options *options)
{
	const char *dash = text ? strchr(text, '-') : NULL;
	return dash &&
	       parse_bounded(arena_strndup(arena, text, (size_t)(dash - text)), 1, UINT16_MAX,
			     &options->port_low) &&
	       parse_bounded(dash + 1, options->port_low, UINT16_MAX, &options->port_high) &&
	       options->port_high - options->port_low < MOST_PROXY_PORTS;
}

static bool parse_option(struct arena *arena, const char *option, const char *value,
			 struct pool_options *options, struct failure *failure)
{
	if (strcmp(option, "--restricted-accounts") == 0)
		return parse_bounded(value, 1, MOST_ACCOUNTS, &options->restricted) ||
		       bad_option(failure, option, "needs a number from 1 to 64");
	if (strcmp(option, "--unrestricted-accounts") == 0)
		return parse_bounded(value, 0, MOST_ACCOUNTS, &options->unrestricted) ||
		       bad_option(failure, option, "needs a number from 0 to 64");
	if (strcmp(option, "--proxy-port-range") == 0)
		return parse_range(arena, value, options) ||
		       bad_option(failure, option,
				  "needs LOW-HIGH: at most 65 ports from 1 to 65535, in order");
	return bad_option(failure, option, "is not an option of this command");
}

bool pool_options_parse(struct arena *arena, struct strings words, struct pool_options *options,
			struct failure *failure)
{
	*options = (struct pool_options){
		.restricted = 8, .unrestricted = 2, .port_low = 60080, .port_high = 60111
	};
	for (size_t i = 0; i < words.count; i++) {
		const char *word = words.items[i];
		size_t length = strcspn(word, "=");
		const char *value = word[length] ? word + length + 1 : NULL;
		if (!value && i + 1 < words.count)
			value = words.items[++i];
		if (!parse_option(arena, arena_strndup(arena, word, length), value, options,
				  failure))
			return false;
	}
	return true;
}

/* An account's journal is its lease. */
static bool check_idle(const struct loader *loader, const struct state *state)
{
	struct strings remaining;
	if (!journals_recover(loader, state, &remaining))
		return false;
	for (size_t i = 0; i < remaining.count; i++)
		if (!text_starts_with(remaining.items[i], RUN_PREFIX))
			return fail_setup(
				loader->failure, loader->mechanism,
				"the account %s is in use, or its last run is not undone; "
				"try again when every sandbox has ended",
				remaining.items[i]);
	return true;
}

/* Tries every name that the user's installation could have, so the state may be lost or damaged. */
static bool remove_parts(const struct loader *loader, const struct state *state)
{
	struct installation widest = { .options = { MOST_ACCOUNTS, MOST_ACCOUNTS, 0, 0 } };
	if (!installation_name(loader, &widest))
		return false;
	/* The accounts go first, so that none is ever without its filters. */
	for (size_t i = 0; i < widest.account_count; i++) {
		const char *name = widest.accounts[i].name;
		if (!loader_did(loader, os_remove_account(name), "delete the account %s", name))
			return false;
	}
	struct net_rules rules = installation_net_rules(loader->arena, &widest);
	const char *path = installation_path(loader->arena, state);
	return loader_did(loader, os_remove_filters(&rules), "remove the network filters") &&
	       loader_did(loader, os_remove_tree(widest.runner), "remove %s", widest.runner) &&
	       loader_did(loader, os_remove_tree(path), "remove %s", path);
}

static bool remove_locked(const struct loader *loader, const struct state *state)
{
	struct installation installation;
	if (!check_idle(loader, state) || !installation_load(loader, state, &installation))
		return false;
	installation.complete = false;
	return (!installation.installed || installation_save(loader, state, &installation)) &&
	       remove_parts(loader, state);
}

static bool create_account(const struct loader *loader, struct account *account)
{
	const char *random = loader_random_hex(loader, 24);
	if (!random)
		return false;
	/* The prefix has each kind of character that a password policy can ask for. */
	const char *password = arena_printf(loader->arena, "Aa1!%s", random);
	return loader_did(loader, os_seal(loader->arena, password, &account->sealed_password),
			  "seal a password") &&
	       loader_did(loader, os_create_account(account->name, password),
			  "create the account %s", account->name) &&
	       loader_did(loader, os_find_account(loader->arena, account->name, &account->sid),
			  "find the new account %s", account->name);
}

static bool create_parts(const struct loader *loader, const struct state *state,
			 struct installation *installation)
{
	if (!installation_save(loader, state, installation) ||
	    !loader_did(loader, os_copy_self(installation->runner), "install %s",
			installation->runner))
		return false;
	for (size_t i = 0; i < installation->account_count; i++)
		if (!create_account(loader, &installation->accounts[i]))
			return false;
	struct net_rules rules = installation_net_rules(loader->arena, installation);
	installation->complete = true;
	return loader_did(loader, os_add_filters(&rules), "add the network filters") &&
	       installation_save(loader, state, installation);
}

static bool create_locked(const struct loader *loader, const struct state *state,
			  const struct pool_options *options)
{
	struct installation installation = { .installed = true, .options = *options };
	if (!installation_name(loader, &installation))
		return false;
	if (create_parts(loader, state, &installation))
		return true;
	struct failure second;
	const struct loader aside = { loader->arena, loader->mechanism, &second };
	if (!remove_parts(&aside, state))
		console_warn(arena_printf(loader->arena, "%s; run `landstrip windows uninstall`",
					  second.message));
	return false;
}

bool installation_set(const struct loader *loader, const struct pool_options *options)
{
	struct state state = { 0 };
	bool done = state_find(loader, &state) && state_lock(loader, &state) &&
		    remove_locked(loader, &state) &&
		    (!options || create_locked(loader, &state, options));
	state_unlock(&state);
	return done;
}
