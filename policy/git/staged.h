/* Whether an index, of gitformat-index(5), could make git touch a file outside its work tree. */
#ifndef LANDSTRIP_POLICY_GIT_STAGED_H
#define LANDSTRIP_POLICY_GIT_STAGED_H

#include <stdbool.h>

#include "base/arena.h"

enum { LARGEST_INDEX = 1 << 29 };

bool git_index_is_harmless(struct arena *arena, struct bytes index);

#endif
