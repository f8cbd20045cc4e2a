/* The variables that a program gets. */
#ifndef LANDSTRIP_POLICY_ENVIRONMENT_H
#define LANDSTRIP_POLICY_ENVIRONMENT_H

#include "policy/ir.h"

/* `envp` under the policy's environment keys. private_temp, unless NULL, becomes TMPDIR. */
char **environment_apply(struct arena *arena, const struct environment *rules, char **envp,
			 const char *private_temp, bool fold_case);

#endif
