/* The checks behind the warnings of `policy validate`. */
#ifndef LANDSTRIP_LINT_H
#define LANDSTRIP_LINT_H

#include "policy/citation.h"
#include "policy/decide.h"

struct lint {
	struct arena *arena;
	const struct policy *policy;
	struct strings *warnings;
	size_t found; /* those past the cap included */
};

/* Adds what `validate` warns of about the rules themselves. */
void lint_policy(struct arena *arena, const struct policy *policy, struct strings *warnings);

void lint_warn(struct lint *lint, const char *format, ...) PRINTF_LIKE(2, 3);

/* Entries that change no verdict. */
void lint_idle_rules(struct lint *lint);
/* Write grants through which a command could run code after the sandbox has ended. */
void lint_later_code(struct lint *lint);

#endif
