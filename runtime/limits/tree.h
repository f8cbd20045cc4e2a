/* Finds and kills the descendants of this process, which must be a subreaper with one thread. */
#ifndef LANDSTRIP_LIMITS_TREE_H
#define LANDSTRIP_LIMITS_TREE_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* How soon killing is repeated, and how long a spared or a hung process is waited for. */
enum { AGAIN_MS = 5, PATIENCE_MS = 10000 };

/* The start time tells a process from a later one with the same number. */
struct process_id {
	pid_t pid;
	uint64_t started;
};

/* Whether /proc lists children, and is that of our pid namespace. */
bool tree_is_visible(void);
/* All zero if there is no such process. Allocates nothing. */
struct process_id tree_identify(pid_t pid);
/* Whether this process has no child but its helpers. */
bool tree_is_empty(void);
/* Kills each descendant but `spared` and the helpers. Repeat it until no other child is left. */
void tree_kill(struct process_id spared);
/* Repeats it and reaps, and at last spares nobody. False if a child is left even so. */
bool tree_end(struct process_id spared);
/* What RLIMIT_NPROC counts: the threads of all of this user's processes. */
uint64_t user_thread_count(void);

#endif
