/* What a process that is git was told to do. */
#ifndef LANDSTRIP_SUPERVISOR_GIT_VERB_H
#define LANDSTRIP_SUPERVISOR_GIT_VERB_H

#include <sys/types.h>

#include "base/arena.h"

/* Such as "commit", or "" if its command line has none. */
const char *git_verb_of(struct arena *arena, pid_t pid);

#endif
