/* Members of a policy file that are not among our keys. */
#ifndef LANDSTRIP_COMPILER_OTHER_KEYS_H
#define LANDSTRIP_COMPILER_OTHER_KEYS_H

#include "compiler/tree.h"
#include "compiler/vocabulary.h"

/* Warns of, or refuses, a member that is not one of our keys. `section` is NULL at the top. */
bool check_other_key(const struct report *report, const char *section, struct member member);

#endif
