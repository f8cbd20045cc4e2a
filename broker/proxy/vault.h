/* The keys that this proxy holds, each with the stand-in that the command gets in its place. */
#ifndef LANDSTRIP_PROXY_VAULT_H
#define LANDSTRIP_PROXY_VAULT_H

#include "base/failure.h"
#include "policy/credential.h"

struct credential {
	struct credential_rule rule;
	const char *stand_in;
	const char *key; /* NULL until vault_fill */
};

/* Only the entries whose variable is set. It does not change once the proxy serves. */
struct vault {
	const struct environment *rules;
	struct credential *items;
	size_t count;
};

/* Makes the stand-ins, and copies no key, so that a launcher may call it. */
bool vault_open(struct arena *arena, const struct environment *rules, struct vault *vault,
		struct failure *failure);
/* In the process that will serve, before it is confined: moves the keys out of its environment. */
bool vault_fill(struct arena *arena, struct vault *vault, struct failure *failure);
/* Adds NAME=value for each stand-in and each URL. */
void vault_add_variables(struct arena *arena, const struct vault *vault, uint16_t port,
			 struct strings *variables);

/* A random word that a client must know: a stand-in, or the proxy's token. NULL on failure. */
const char *secret_new(struct arena *arena, struct failure *failure);
/* Takes the same time wherever the two differ. */
bool secret_is(const char *given, const char *secret);

#endif
