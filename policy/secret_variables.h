/* environment.denySecrets: the rule of policy/secret.h, applied to variables. */
#ifndef LANDSTRIP_POLICY_SECRET_VARIABLES_H
#define LANDSTRIP_POLICY_SECRET_VARIABLES_H

#include "policy/ir.h"

/* One NAME=value of `envp`, with stand-ins if it holds secrets, or NULL if it is one. */
const char *variable_without_secrets(struct arena *arena, char **envp, const char *variable);
/* Does the same to `envp` and its strings in place, since /proc shows those. */
void variables_erase_secrets(struct arena *arena, const struct ir *ir, char **envp);

#endif
