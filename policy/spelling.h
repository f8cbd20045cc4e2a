/* Real, absolute paths, and how a person would write them in a policy. */
#ifndef LANDSTRIP_ADVICE_PATHS_H
#define LANDSTRIP_ADVICE_PATHS_H

#include "policy/decide.h"

/* As path_within, for a folder that may be unknown (NULL). */
bool path_is_in(const char *path, const char *folder);
/* The root is its own parent. */
const char *path_folder(struct arena *arena, const char *path);
/* As place_resolve, with this process standing in for the command under /proc/self. */
const char *path_real(struct arena *arena, const struct place *place, const char *path);
/*
 * Whether no entry can name just this path. An entry has a wildcard for a byte that is not UTF-8,
 * which covers other names too. A query has U+FFFD for such a byte, which names another file.
 */
bool path_has_stray(const char *text);
/* An entry for this path: from "." or "~" where it can be, and with no wildcard left live. */
const char *path_entry(struct arena *arena, const struct place *place, const char *path);
/* An entry for every name in the path's folder that starts with its last name. */
const char *path_prefix_entry(struct arena *arena, const struct place *place, const char *path);
/* An entry that is valid from any folder, and matches none of the path's look-alikes. */
const char *path_absolute_entry(struct arena *arena, const char *path);

/* A copy, in ASCII's lower case if case is folded. */
const char *fold_name(struct arena *arena, const char *name, bool fold_case);

/* Whether --mode made the rule, so that the user never wrote it. */
bool rule_is_from_mode(const struct bound_rule *rule);

#endif
