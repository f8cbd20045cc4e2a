/* What a policy file may hold besides our keys: their sections, and other tools' keys. */
#ifndef LANDSTRIP_COMPILER_VOCABULARY_H
#define LANDSTRIP_COMPILER_VOCABULARY_H

#include "policy/keys.h"

struct section {
	const char *name, *about;
};

/* Ends with a NULL name. */
extern const struct section policy_sections[];

/* A key of the Anthropic Sandbox Runtime, Claude Code or an agent extension. */
struct foreign_key {
	const char *name;
	/* Set if the key would tighten the sandbox, so that ignoring it would be unsafe. */
	const char *remedy;
};

/* Ends with a NULL name. */
extern const struct foreign_key foreign_keys[];

bool is_section(const char *name);
/* Whether a key's full name is directly in the section, which is NULL for the top level. */
bool in_section(const char *name, const char *section);

#endif
