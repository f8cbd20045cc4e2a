/*
 * The private home: under filesystem.privateHome the real home is hidden, and HOME is a lasting
 * folder for one project and one profile. These only decide; project/home.h makes the folder.
 */
#ifndef LANDSTRIP_POLICY_PRIVATE_HOME_H
#define LANDSTRIP_POLICY_PRIVATE_HOME_H

#include "policy/policy.h"

#define ORIGIN_PRIVATE_HOME "filesystem.privateHome"
/* The generated start-up files restore PATH from this. */
#define LAUNCH_PATH_VARIABLE "LANDSTRIP_PATH"
/* They mark the prompt if this is set. It holds the word of a short form. */
#define SHORT_FORM_VARIABLE "LANDSTRIP"
#define START_UP_FILES                                                                             \
	".profile .bash_profile .bashrc .zshenv .zprofile .zshrc .zlogin "                         \
	".config/fish/conf.d/landstrip.fish"

/* Enough that nobody can choose a folder name that shares another project's home. */
enum { HOME_NAME_BYTES = 10 };

/* The policy's filesystem.homeNames as one text, which is empty if it has none. */
const char *private_home_profile(struct arena *arena, const struct ir *ir);
/* Fills in the private home and the cache of a place whose starting directory and home are real. */
bool private_home_locate(struct arena *arena, const struct ir *ir, struct place *place,
			 struct failure *failure);
/* The denials that hide the real home and other users' homes. Returns how many there are. */
size_t private_home_denials(struct arena *arena, const struct place *place, struct rule **rules);
/* The last step of binding: opens this home, and closes the others. */
void bind_private_home(struct arena *arena, struct policy *policy);
/* Whether the rule is one of private_home_denials. It may be NULL. */
bool rule_hides_real_home(const struct bound_rule *rule);
/* Where a path beneath the real home appears in the private one; NULL for any other path. */
const char *private_home_twin(struct arena *arena, const struct place *place, const char *path);
/* The absolute paths that the `from` of an entry of filesystem.homeSettings stands for here. */
struct strings settings_sources(struct arena *arena, const struct policy *policy,
				const char *entry);
/* Adds what points a command at its private home, beneath the policy's own rules in rank. */
void private_home_environment(struct arena *arena, const struct policy *policy, char **envp,
			      struct environment *rules);

#endif
