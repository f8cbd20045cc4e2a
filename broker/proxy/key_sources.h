/* Where keys come from, besides variables. Nothing that a command could write has a say in it. */
#ifndef LANDSTRIP_PROXY_KEY_SOURCES_H
#define LANDSTRIP_PROXY_KEY_SOURCES_H

#include <cJSON.h>

#include "broker/proxy/vault.h"

/* Whether this absolute path leads to where a command could have written, in this run or before. */
bool path_is_commands(struct arena *arena, const struct policy *policy, const char *path);
/* Fills in the key and the stand-in from the entry's masked file, if that has them. */
void key_from_file(struct arena *arena, const struct policy *policy, struct credential *credential);
/* Runs the entry's command outside the sandbox. Gives its first line, or NULL after a warning. */
const char *key_from_command(struct arena *arena, const struct policy *policy,
			     const struct credential_rule *rule);

/* JSON with comments and trailing commas. NULL unless it is one object; cJSON_Delete frees it. */
cJSON *settings_json(struct arena *arena, const char *text);
/*
 * A dotted setting of such a text, or a secret one of a .env; or "". `all` gets each string of that
 * last name in the setting's object, at any depth.
 */
const char *stored_value(struct arena *arena, const char *text, const char *setting,
			 struct strings *all);
/* Adds a credential, whole, for each key in the user's files. The policy need not be bound. */
void stored_keys_add(struct arena *arena, const struct policy *policy, struct vault *vault);

/* A credential for each registry that the texts of these settings name, the deepest path first. */
struct vault registries_read(struct arena *arena, struct strings texts, char **envp);

#endif
