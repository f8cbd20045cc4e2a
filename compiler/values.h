/* The values of keys that are not lists of strings, between a file's form and the IR's. */
#ifndef LANDSTRIP_COMPILER_VALUES_H
#define LANDSTRIP_COMPILER_VALUES_H

#include "compiler/tree.h"
#include "policy/keys.h"

bool read_scalar_value(const struct report *report, const struct key *key, const struct node *value,
		       uint64_t *scalar);
/* An item of a list of ports or objects as an entry, or NULL once it is refused. */
const char *read_item(const struct report *report, const struct key *key, const struct node *item);
/* What a flag was given, as a file would have had it. */
struct node node_of_word(const char *word, struct where where);

/* Each writes a value as a policy file has it, as the member `name`. */
void scalar_add_json(struct text *out, const char *name, const struct key *key, uint64_t scalar);
void entries_add_json(struct text *out, const char *name, const struct key *key,
		      struct strings entries);

#endif
