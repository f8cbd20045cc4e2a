/* Starts the program, with the signals as the user had them. */
#ifndef LANDSTRIP_SUPERVISED_SPAWN_H
#define LANDSTRIP_SUPERVISED_SPAWN_H

#include <signal.h>

#include "runtime/posix/posix.h"

/* It crosses an exec as bytes, so it has no bool. */
struct user_signals {
	sigset_t mask;
	int ignores_children;
};

/* Blocks every signal and lets children be waited for, as each process above the program needs. */
void signals_hold(struct user_signals *given);
void signals_restore(const struct user_signals *given);

/*
 * Calls `confine` in a child, which then executes the program. Until then the child shares our
 * memory, and with CLONE_FILES in `flags` our descriptors. Gives the pid, or -1 and the failure.
 */
pid_t program_spawn(struct program program, const struct user_signals *given, int flags,
		    bool (*confine)(void *context, struct failure *failure), void *context,
		    struct failure *failure);

#endif
