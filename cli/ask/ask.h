/* `run --ask`: denials become questions on the terminal. The build picks the system's. */
#ifndef LANDSTRIP_ASK_H
#define LANDSTRIP_ASK_H

#include "cli/command.h"

/* The rest of a launch whose policy is loaded. Returns only if the program has not run. */
typedef void launch_fn(const struct invocation *invocation, struct launch launch,
		       struct failure *failure);

/* Ends this process as the program ends. Returns only if the program has not run. */
void ask_launch(const struct invocation *invocation, struct compilation *loaded,
		struct launch launch, launch_fn *proceed, struct failure *failure);

#endif
