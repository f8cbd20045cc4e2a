/* Settings in JSON or TOML, as one kind of tree. The caller frees each tree with cJSON_Delete. */
#ifndef LANDSTRIP_PROJECT_SETTINGS_TREE_H
#define LANDSTRIP_PROJECT_SETTINGS_TREE_H

#include <cJSON.h>

#include "policy/policy.h"

/* NULL unless the text is one table. A scalar of TOML is a raw item, spelled as it was. */
cJSON *toml_read(struct arena *arena, const char *text);
const char *toml_write(struct arena *arena, const cJSON *table);
cJSON *tree_read(struct arena *arena, const char *format, const char *text);
const char *tree_write(struct arena *arena, const char *format, const cJSON *tree);

struct tree_filter {
	struct arena *arena;
	struct strings keep;     /* the last pattern to match a name decides, and "!" leaves out */
	struct strings reveal;   /* the settings whose secrets are not masked */
	struct strings key_ends; /* those that hold the end of a key, which `stand_in` replaces */
	const char *(*stand_in)(const void *context, const char *end);
	const void *context;
	const char *project;   /* a key that is a path in or above it is matched as ${project} */
	const char *from, *to; /* a key that is a path in one folder moves to the other */
};

void tree_filter(const struct tree_filter *filter, cJSON *tree, const char *name);
/* Makes the changes in `tree` that lead from `before`, which may be NULL, to `after`. */
void tree_follow(cJSON *tree, const cJSON *before, const cJSON *after, bool joins_lists);
/*
 * Copies each listed value that differs between `seed` and `own` into `real`, if that still has the
 * seed's. It adds no setting and changes no type. Says whether it copied any.
 */
bool tree_take_back(struct arena *arena, struct strings listed, const char *name, cJSON *real,
		    const cJSON *seed, const cJSON *own);

#endif
