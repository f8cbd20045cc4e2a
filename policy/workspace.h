/* What the workspace modes add when the starting directory is a git work tree. */
#ifndef LANDSTRIP_WORKSPACE_H
#define LANDSTRIP_WORKSPACE_H

#include "policy/policy.h"

/*
 * Appends, with arena_push, denials for what makes git run code, and grants for a repository that
 * lies elsewhere and names this work tree as its own. place->cwd must be real. Adds nothing
 * without place->look.
 */
void workspace_rules(struct arena *arena, const struct place *place, const char *origin, struct rule **rules,
		     size_t *count);

#endif
