/* The cgroup of one run. Each function takes its path, and NULL for a run that has none. */
#ifndef LANDSTRIP_LIMITS_CGROUP_H
#define LANDSTRIP_LIMITS_CGROUP_H

#include "policy/facts.h"

/* Whether this user may make one with the policy's limits. It changes nothing. */
bool cgroup_is_possible(struct arena *arena, const struct ir *ir);
/* Makes one with the policy's limits on memory and processes, or gives NULL. */
const char *cgroup_make(struct arena *arena, const struct ir *ir);
/* Adds the rules that keep a command from leaving its cgroup, or raising a limit. */
void cgroup_protect(struct arena *arena, struct run_facts *facts);
/* Moves this process in. Allocates nothing. */
bool cgroup_enter(const char *cgroup);
/* Opens one of its files for reading, or gives -1. */
int cgroup_open(const char *cgroup, const char *file);
/* Whether that counter of an events file is above 0. Reading ends the file's POLLPRI. */
bool cgroup_counted(int events, const char *counter);
/* Kills all in it at once, from Linux 5.14. */
void cgroup_kill(const char *cgroup);
/* Fails while a process is in it. */
bool cgroup_remove(const char *cgroup);

#endif
