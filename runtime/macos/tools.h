/* The variables without which common tools on a Mac trip over the profile. */
#ifndef LANDSTRIP_RUNTIME_MACOS_TOOLS_H
#define LANDSTRIP_RUNTIME_MACOS_TOOLS_H

#include "policy/decide.h"

/* `envp` with those that this policy calls for. */
char **macos_tool_variables(struct arena *arena, const struct policy *policy, char **envp);

#endif
