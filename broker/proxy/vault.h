/* The keys that this proxy holds, each with the stand-in that the command gets in its place. */
#ifndef LANDSTRIP_PROXY_VAULT_H
#define LANDSTRIP_PROXY_VAULT_H

#include "base/failure.h"
#include "policy/credential.h"
#include "policy/policy.h"

enum { LONGEST_KEY = 16 * 1024, SHORTEST_PASSWORD = 12 };

/* All but the rule is NULL until vault_fill, and stays so in an entry that only limits its host. */
struct credential {
	struct credential_rule rule;
	const char *key;
	const char *stand_in;   /* NULL for a key that the proxy adds unasked, after `scheme` */
	const char *scheme;     /* "Bearer ", "Basic " or "" */
	const char *password;   /* that such a key encodes, or NULL */
	const char *assignment; /* NAME=value for the command, or NULL */
	const char *stored_in;  /* the user's file that has the key, or NULL */
};

/* A registry with no login has no key either, but leaves the rest of its host as it is. */
static inline bool credential_is_limit(const struct credential *entry)
{
	return !entry->key && !entry->stand_in;
}

/* It does not change once the proxy serves. */
struct vault {
	struct credential *items;
	size_t count;
	struct strings variables; /* NAME=value for each stand-in and each URL */
	int trust_lock; /* while it is open, the files of trust_prepare are this run's; or -1 */
};

/* Finds the entries that may have work to do. It copies no key, so that a launcher may call it. */
bool vault_open(struct arena *arena, const struct environment *rules, struct vault *vault,
		struct failure *failure);
/* Whether vault_fill needs a bound policy. Otherwise it uses only the IR and the place. */
bool vault_needs_binding(const struct vault *vault);
/*
 * In the process that will serve, before it is confined: fetches the keys, erases them from its
 * environment, and drops the entries that got none.
 */
bool vault_fill(struct arena *arena, const struct policy *policy, uint16_t port,
		struct vault *vault, struct failure *failure);

/* A random word that a client must know: a salt, or the proxy's token. NULL on failure. */
const char *secret_new(struct arena *arena, struct failure *failure);
/* Takes the same time wherever the two differ. */
bool secret_is(const char *given, const char *secret);

#endif
