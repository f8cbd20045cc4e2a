/* The merged policy, and the passes that fill it and read it. */
#ifndef LANDSTRIP_LAYERS_H
#define LANDSTRIP_LAYERS_H

#include "compiler/compiler.h"
#include "compiler/keys.h"

struct list_entry {
	const char *text; /* NAME=value in environment.set */
	struct where where;
	const char *source; /* for its origin */
};

/* What the layers have said about one key. */
struct setting {
	uint16_t scalar;
	struct list_entry *entries;
	size_t count;
	struct table positions; /* by text or by variable name, from 1 */
};

struct layers {
	struct arena *arena;
	struct setting settings[KEY_COUNT];
	size_t entry_count;
	bool git_workspace;
	bool toolchain_reads; /* lowering adds the target's system folders to allowRead */
	struct strings warnings;
	struct strings glob_warnings; /* of the last lowering */
};

struct report layers_report(struct layers *layers, struct failure *failure);

/* Checks an entry and unites it with the key's list. */
bool merge_entry(struct layers *layers, const struct report *report, const struct key *key,
		 struct list_entry entry);
bool merge_scalar(struct layers *layers, const struct report *report, const struct key *key,
		  const struct node *value);
bool merge_document(struct layers *layers, const struct report *report, const char *source,
		    const struct node *root);

/* The checks that need no target. A domain is rewritten in its normal form. */
bool check_entry(const struct report *report, const struct key *key, struct list_entry *entry);
/* Refuses with `key entry "text" ` and then the problem and its remedy. */
bool refuse_entry(const struct report *report, enum failure_code code, const struct key *key,
		  const struct list_entry *entry, const char *problem);

/* The allowRead list with the target's system folders added; `reads` itself is left alone. */
struct setting with_toolchain(struct arena *arena, const struct setting *reads,
			      enum target_id target);

/* The form in which artifacts hold a policy. */
const char *store_policy(const struct layers *layers);

#endif
