/* The variables that a program gets. */
#ifndef LANDSTRIP_POLICY_ENVIRONMENT_H
#define LANDSTRIP_POLICY_ENVIRONMENT_H

#include "policy/ir.h"

/* Both lists of NAME=value as one, in which a name that both set has the stronger's value. */
struct strings variables_join(struct arena *arena, struct strings stronger, struct strings weaker);
/* `envp` under the policy's environment keys. private_temp, unless NULL, becomes TMPDIR. */
char **environment_apply(struct arena *arena, const struct environment *rules, char **envp,
			 const char *private_temp, bool fold_case);
/* Whether environment.allow lists this NAME, or NAME=value. */
bool environment_allows(const struct environment *rules, const char *name, bool fold_case);
/* NULL if it is unset or empty. */
const char *environment_value(char **envp, const char *name);

/* Whether an entry of network.credentials has this as its variable. */
bool environment_is_key(struct arena *arena, const struct environment *rules, const char *name);
/* Takes each variable that holds such a key out of `envp`, overwrites it, and gives its name. */
struct strings environment_erase_keys(struct arena *arena, const struct environment *rules,
				      char **envp);

#endif
