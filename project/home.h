/* Makes and furnishes the private home that policy/private_home.h has located. */
#ifndef LANDSTRIP_PROJECT_HOME_H
#define LANDSTRIP_PROJECT_HOME_H

#include "broker/proxy/vault.h"
#include "policy/policy.h"

/*
 * What is added to a home's path to name the files beside it, which no command can reach. The note
 * holds the home's profile, a newline and its project. The inventory lists what launches put there.
 */
#define HOME_NOTE ".note"
#define HOME_INVENTORY ".made"
#define HOME_DRAFT ".draft"
/* Beside a file that is merged, in the home, is the text that it was last given. */
#define HOME_SEED ".seed"

/* One thing that a home should have. Its name starts at the home. */
struct home_item {
	const char *name;
	const char *text;   /* of a file; NULL for a link */
	const char *target; /* of a link */
	const char *tree;   /* the format of a file that is merged with a command's changes */
	bool spread;        /* a real folder stands for the target, with a link for each entry */
	bool named;         /* by the user, so a file in its way is set aside */
	bool shared;        /* a project's or an agent's folder, so a folder in its way is too */
	bool writes;        /* the user allowed writes there, and expects them at the target */
};

struct home_items {
	struct home_item *items;
	size_t count;
};

/* Comes before binding, which has to find the home there. */
bool home_make(struct arena *arena, const struct ir *ir, struct place place,
	       struct failure *failure);
/* Brings the start-up files, the settings and the links up to date. A failure is only a warning. */
void home_furnish(struct arena *arena, struct policy *policy, char **envp);
/* Adds the user's settings, without their secrets, and masks the originals that a tool would open. */
struct vault home_add_settings(struct arena *arena, struct policy *policy, char **envp,
			       struct home_items *items);
/* Masks each file that the command could read, and whose key is in the vault which that gave. */
void home_mask_keys(struct arena *arena, struct policy *policy, struct vault vault);
/*
 * Gives the user's own files what `saveBack` lets a run change in them: a renewed login.
 * Says whether the policy has any such file.
 */
bool home_save_back(struct arena *arena, struct policy *policy);
/* For run_facts, since the keys are erased before the home is furnished. */
struct strings home_key_ends(struct arena *arena, const struct ir *ir, char **envp);

/* Each system has its own. `owner` is the text of the home's note. */
void system_furnish_home(struct arena *arena, const struct policy *policy, const char *owner,
			 struct home_items items);
/* NULL unless the name is a regular file there, with no symlink on the way. */
const char *system_home_text(struct arena *arena, const char *home, const char *name);
void system_home_put(struct arena *arena, const char *home, const char *name, const char *text);
bool system_home_is_in_use(struct arena *arena, const char *home);

#endif
