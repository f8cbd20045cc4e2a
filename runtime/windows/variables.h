/* The confined program's environment. */
#ifndef LANDSTRIP_WINDOWS_VARIABLES_H
#define LANDSTRIP_WINDOWS_VARIABLES_H

#include "policy/artifact.h"
#include "policy/decide.h"

/* `envp` under the policy's keys, with what Windows and git need in this target. */
struct strings windows_variables(struct arena *arena, enum target_id target,
				 const struct policy *policy, char **envp);

#endif
