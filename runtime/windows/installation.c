/* What an installation consists of, and whether it is all still there. */
#include "base/json.h"
#include "runtime/windows/installation.h"

#include <string.h>

#include "base/sha256.h"
#include "targets/windows/path.h"

const char *installation_path(struct arena *arena, const struct state *state)
{
	return winpath_join(arena, state->folder, "installation");
}

bool installation_exists(const struct loader *loader)
{
	struct state state;
	struct bytes content;
	return !state_find(loader, &state) ||
	       os_load_file(loader->arena, installation_path(loader->arena, &state), &content) !=
		       OS_MISSING;
}

static void name_accounts(struct arena *arena, struct installation *installation, char kind,
			  unsigned count)
{
	for (unsigned i = 0; i < count; i++)
		*arena_push(arena, installation->accounts, installation->account_count) =
			(struct account){ .name = arena_printf(arena, "ls_%s_%c%02u",
							       installation->id, kind, i),
					  .restricted = kind == 'r' };
}

bool installation_name(const struct loader *loader, struct installation *installation)
{
	struct arena *arena = loader->arena;
	const char *user;
	const char *programs;
	if (!loader_find_user(loader, &user) ||
	    !loader_did(loader, os_programs_folder(arena, &programs),
			"find the Program Files folder"))
		return false;
	installation->id = sha256_hex(arena, user, strlen(user), 4);
	installation->runner =
		arena_printf(arena, "%s/landstrip-runner-%s.exe", programs, installation->id);
	name_accounts(arena, installation, 'r', installation->options.restricted);
	name_accounts(arena, installation, 'u', installation->options.unrestricted);
	return true;
}

static void add_number(struct text *out, const char *key, unsigned number)
{
	pair_add(out, key, arena_printf(out->arena, "%u", number));
}

bool installation_save(const struct loader *loader, const struct state *state,
		       const struct installation *installation)
{
	struct text out = { .arena = loader->arena };
	add_number(&out, "restricted", installation->options.restricted);
	add_number(&out, "unrestricted", installation->options.unrestricted);
	add_number(&out, "low", installation->options.port_low);
	add_number(&out, "high", installation->options.port_high);
	for (size_t i = 0; installation->complete && i < installation->account_count; i++) {
		pair_add(&out, "sid", installation->accounts[i].sid);
		pair_add(&out, "password", installation->accounts[i].sealed_password);
	}
	if (installation->complete)
		add_number(&out, "complete", INSTALLATION_VERSION);
	const char *path = installation_path(loader->arena, state);
	return loader_did(loader, os_replace_file(path, pairs_bytes(&out)), "write %s", path);
}

static bool read_options(struct pairs pairs, struct pool_options *options)
{
	return parse_bounded(pairs_find(pairs, "restricted"), 1, MOST_ACCOUNTS,
			     &options->restricted) &&
	       parse_bounded(pairs_find(pairs, "unrestricted"), 0, MOST_ACCOUNTS,
			     &options->unrestricted) &&
	       parse_bounded(pairs_find(pairs, "low"), 1, UINT16_MAX, &options->port_low) &&
	       parse_bounded(pairs_find(pairs, "high"), options->port_low, UINT16_MAX,
			     &options->port_high);
}

static bool read_accounts(struct arena *arena, struct pairs pairs,
			  struct installation *installation)
{
	struct strings sids = pairs_all(arena, pairs, "sid");
	struct strings passwords = pairs_all(arena, pairs, "password");
	if (sids.count != installation->account_count || passwords.count != sids.count)
		return false;
	for (size_t i = 0; i < sids.count; i++) {
		installation->accounts[i].sid = sids.items[i];
		installation->accounts[i].sealed_password = passwords.items[i];
	}
	return true;
}

bool installation_load(const struct loader *loader, const struct state *state,
		       struct installation *installation)
{
	const char *path = installation_path(loader->arena, state);
	struct bytes content;
	os_error error = os_load_file(loader->arena, path, &content);
	*installation = (struct installation){ .installed = error != OS_MISSING };
	if (error != OS_OK)
		return error == OS_MISSING || loader_did(loader, error, "read %s", path);

	struct pairs pairs = pairs_parse(loader->arena, content);
	bool sound = read_options(pairs, &installation->options);
	if (!installation_name(loader, installation))
		return false;
	unsigned version;
	installation->complete = sound && read_accounts(loader->arena, pairs, installation) &&
				 parse_bounded(pairs_find(pairs, "complete"), INSTALLATION_VERSION,
					       INSTALLATION_VERSION, &version);
	return true;
}

static void derive_key(const char *name, unsigned char key[NET_KEY_SIZE])
{
	unsigned char digest[SHA256_SIZE];
	sha256(name, strlen(name), digest);
	memcpy(key, digest, NET_KEY_SIZE);
}

static void add_filters(struct arena *arena, struct net_rules *rules, const struct account *account)
{
	static const struct net_filter kinds[] = {
		{ .layer = LAYER_CONNECT, .permit = true },
		{ .layer = LAYER_CONNECT },
		{ .layer = LAYER_LISTEN },
		{ .layer = LAYER_ACCEPT },
	};
	for (unsigned i = 0; i < 2 * COUNT_OF(kinds); i++) {
		struct net_filter *filter = arena_push(arena, rules->filters, rules->filter_count);
		*filter = kinds[i / 2];
		filter->v6 = i % 2;
		filter->account_sid = account->sid;
		derive_key(arena_printf(arena, "landstrip filter %s %u", account->name, i),
			   filter->key);
	}
}

struct net_rules installation_net_rules(struct arena *arena,
					const struct installation *installation)
{
	struct net_rules rules = { .port_low = (uint16_t)installation->options.port_low,
				   .port_high = (uint16_t)installation->options.port_high };
	derive_key(arena_printf(arena, "landstrip provider %s", installation->id), rules.provider);
	derive_key(arena_printf(arena, "landstrip sublayer %s", installation->id), rules.sublayer);
	for (size_t i = 0; i < installation->account_count; i++)
		if (installation->accounts[i].restricted)
			add_filters(arena, &rules, &installation->accounts[i]);
	return rules;
}

/* An account that was deleted and made again has another SID, which no filter names. */
static bool accounts_intact(const struct loader *loader, const struct installation *installation)
{
	for (size_t i = 0; i < installation->account_count; i++) {
		const struct account *account = &installation->accounts[i];
		const char *sid;
		if (os_find_account(loader->arena, account->name, &sid) != OS_OK ||
		    strcmp(sid, account->sid) != 0)
			return false;
	}
	return true;
}

struct health installation_health(const struct loader *loader,
				  const struct installation *installation)
{
	struct health health = { .healthy = !installation->installed };
	if (!installation->installed)
		return health;
	health.runner = os_look(loader->arena, installation->runner).type == ENTRY_OTHER;
	if (!installation->complete)
		return health;
	struct net_rules rules = installation_net_rules(loader->arena, installation);
	health.accounts = accounts_intact(loader, installation);
	health.filters = os_find_filters(&rules) == OS_OK;
	health.healthy = health.runner && health.accounts && health.filters;
	return health;
}

void installation_report(struct text *out, const struct installation *installation,
			 struct health health)
{
	json_begin_object(out, NULL);
	json_string(out, "active",
		    windows_mechanism(installation->installed ? TARGET_WINDOWS_RESTRICTED_USER
							      : TARGET_WINDOWS));
	json_boolean(out, "installed", installation->installed);
	json_boolean(out, "healthy", health.healthy);
	if (installation->installed) {
		const struct pool_options *options = &installation->options;
		json_number(out, "version", INSTALLATION_VERSION);
		json_boolean(out, "complete", installation->complete);
		json_number(out, "restrictedAccounts", options->restricted);
		json_number(out, "unrestrictedAccounts", options->unrestricted);
		json_number(out, "proxyPortLow", options->port_low);
		json_number(out, "proxyPortHigh", options->port_high);
		json_string(out, "runner", winpath_native(out->arena, installation->runner));
		json_boolean(out, "runnerHealthy", health.runner);
		json_boolean(out, "accountsHealthy", health.accounts);
		json_boolean(out, "filtersHealthy", health.filters);
	}
	json_end_object(out);
}
