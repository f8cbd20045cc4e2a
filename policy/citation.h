/* How traps, explanations and plans name the rule that decided. */
#ifndef LANDSTRIP_POLICY_CITATION_H
#define LANDSTRIP_POLICY_CITATION_H

#include "policy/policy.h"

/* A policy entry, or a switch and its value. */
struct citation {
	const char *key; /* NULL if there is none */
	const char *entry;
	struct origin origin;
};

struct citation cite_rule(const struct bound_rule *rule);
/* "policy.json:3" */
const char *origin_text(struct arena *arena, struct origin origin);
/* "denyWrite *.pem (policy.json:3)" */
const char *citation_text(struct arena *arena, struct citation citation);
const char *rule_text(struct arena *arena, const struct bound_rule *rule);
/* The members "key", "entry" and "origin", and "builtIn" for a rule that landstrip added itself. */
void citation_add_members(struct text *out, struct citation citation);
/* Those members as an object, or null. */
void citation_add_json(struct text *out, const char *key, struct citation citation);
/* The entry of allowGitSettings for a rule's git_setting. NULL for NULL, or if none can name it. */
const char *git_setting_entry(struct arena *arena, const char *setting);

#endif
