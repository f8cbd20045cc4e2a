/* Processes that work beside a program, in a kernel session of their own. */
#ifndef LANDSTRIP_POSIX_HELPERS_H
#define LANDSTRIP_POSIX_HELPERS_H

#include <stdbool.h>
#include <sys/types.h>

/* As fork, for a helper that ends once its sockets are closed. The caller must not exec after it. */
pid_t helper_fork(void);
bool is_helper(pid_t pid);
/* Closes every descriptor above 2, and reaps the helpers that end soon. `exit` calls it too. */
void helpers_wait(void);
/*
 * For a helper that must outlive the caller, or whose caller becomes the program. Gives 0 in a new
 * process that is nobody's child, 1 in the caller, or -1.
 */
int fork_detached(void);

/* A descriptor that becomes readable when that process has ended, or -1. */
int process_watch(pid_t pid);
void await_readable(int fd);

#endif
