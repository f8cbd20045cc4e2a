/* The words by which a person knows a step: without an agent's wrapping, and without secrets. */
#ifndef LANDSTRIP_JOURNAL_TITLE_H
#define LANDSTRIP_JOURNAL_TITLE_H

#include <sys/types.h>

#include "base/arena.h"

/* Each list ends in NULL. A shell that was given a script comes out as that script alone. */
char **title_of_words(struct arena *arena, char *const *words);
char **title_of_process(struct arena *arena, pid_t pid);

#endif
