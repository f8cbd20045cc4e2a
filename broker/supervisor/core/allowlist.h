/*
 * The supervisor's own seccomp filter. The supervisor reads what a hostile program gives it, so a
 * flaw in it must not be enough to run a program, fork or make a socket.
 */
#ifndef LANDSTRIP_SUPERVISOR_ALLOWLIST_H
#define LANDSTRIP_SUPERVISOR_ALLOWLIST_H

#include <stdbool.h>

/*
 * Confines every thread of this process, for good. Only if it `interrupts` calls (interrupt.h) may it
 * use ptrace. Sets errno when it fails.
 */
bool allowlist_load(bool makes_sockets, bool makes_pairs, bool interrupts);

#endif
