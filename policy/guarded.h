/*
 * filesystem.guardFiles: the names in a project that editors, shells and agents run later.
 *
 * From the project's top down to the starting directory they are plain denials, which any back end
 * enforces. In the project's other folders the verdict depends on who made the folder, so only a
 * supervisor can enforce it.
 */
#ifndef LANDSTRIP_POLICY_GUARDED_H
#define LANDSTRIP_POLICY_GUARDED_H

#include "policy/decide.h"

#define ORIGIN_GUARD_FILES "filesystem.guardFiles"
/* What a back end with no supervisor lists, as a gap that the manual accepts. */
#define GUARDED_FILES_GAP                                                                          \
	"guardFiles holds only in the folders from the project's top down to the starting "        \
	"directory"

struct guarded_name {
	struct strings names; /* of the entry's path, each a pattern */
	bool frees;           /* it starts with "!" */
	struct rule source;
	struct bound_rule rule; /* what a denial in one of the other folders cites */
};

struct guarded_files {
	struct guarded_name *items;
	size_t count;
	const char *top;
	bool fold_case;
	uint32_t ends
		[128]; /* by the first byte of a name, a bit for each last byte that may match */
	/*
	 * Whether the run made the folder at this real path. A supervisor sets it. Before a run, a
	 * folder that is missing is one that the command would have to make.
	 */
	bool (*made_by_run)(const char *folder);
};

/* Adds the plain denials, and sets policy->guarded. */
void bind_guarded_files(struct arena *arena, struct policy *policy);
/* The rule that guards this path by the folder that holds it, or NULL. */
const struct bound_rule *guarded_denial(const struct policy *policy, const char *path);
/* The same for a folder on the way to a guarded name, as .github is. No other may take its place. */
const struct bound_rule *guarded_beneath(const struct policy *policy, const char *path);
/* Whether a folder that this rule denies lies on the way to a path that is free again. */
bool guarded_leads_to_free(const struct policy *policy, const struct bound_rule *rule,
			   const char *path);
/* The entries alone, for the next function. */
struct guarded_files guarded_names_read(struct arena *arena, struct strings texts, const char *top);
/* Whether one names this path, whoever made its folder. */
bool guarded_names_match(const struct guarded_files *guarded, const char *path);

#endif
