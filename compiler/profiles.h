/* The built-in profiles, and the key `extends`, which names them and other files. */
#ifndef LANDSTRIP_COMPILER_PROFILES_H
#define LANDSTRIP_COMPILER_PROFILES_H

#include "compiler/compiler.h"

struct profile {
	const char *name;
	const char *text; /* the YAML of profiles/NAME.yaml */
};

/* The build makes this from profiles/. It is sorted, and ends with a NULL name. */
extern const struct profile builtin_profiles[];

/* NULL, with a usage error that lists the names, if there is none. */
const struct profile *profile_named(struct arena *arena, const char *name, struct failure *failure);
/* Its first line, which is a comment. */
const char *profile_description(struct arena *arena, const struct profile *profile);

/* Merges a profile, after those that it extends. One that is merged already is skipped. */
bool layers_add_profile(struct layers *layers, const char *name, struct failure *failure);
/* The names of those that are merged, each before those that it extends. */
struct strings layers_profiles(const struct layers *layers);
/* The merged policy as one file that extends these profiles, and repeats nothing that they say. */
const char *layers_as_extension(const struct layers *layers, struct strings profiles);
/* The files that `extends` has brought in since the last call. */
struct strings layers_take_extended(struct layers *layers);

#endif
