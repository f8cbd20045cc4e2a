/* The front end: policy layers in, one merged policy and its IR out. It never prints or exits. */
#ifndef LANDSTRIP_COMPILER_H
#define LANDSTRIP_COMPILER_H

#include "policy/artifact.h"
#include "policy/keys.h"

enum policy_format { FORMAT_BY_NAME, FORMAT_JSON, FORMAT_YAML };
/* What FORMAT_BY_NAME goes by. */
bool has_yaml_name(const char *name);

/* The layers merged so far. */
struct layers;

struct layers *layers_new(struct arena *arena);
/* "read-only", "workspace-write" or "workspace-only"; another name is a usage error. */
bool layers_add_mode(struct layers *layers, const char *mode, struct failure *failure);
/* "-" is standard input. */
bool layers_add_file(struct layers *layers, const char *path, enum policy_format format,
		     struct failure *failure);
/* `name` appears in messages, and its base name in origins. */
bool layers_add_text(struct layers *layers, const char *name, struct bytes text,
		     enum policy_format format, struct failure *failure);
/* One list entry, such as ("--allow-write", "filesystem.allowWrite", "out"). */
bool layers_add_entry(struct layers *layers, const char *origin, const char *key, const char *value,
		      struct failure *failure);
/* Turns on one switch, such as "network.allowNetwork". */
bool layers_add_switch(struct layers *layers, const char *origin, const char *key,
		       struct failure *failure);
/* The key's own flag, with the word that followed it. */
bool layers_add_flag(struct layers *layers, const struct key *key, const char *word,
		     struct failure *failure);
/* The policy that an artifact holds, with all that its mode and origins added. */
bool layers_add_artifact(struct layers *layers, const struct artifact *artifact,
			 struct failure *failure);

/* Fills the artifact's target, revision, policy and IR; target_compile does the rest. */
bool layers_lower(struct layers *layers, enum target_id target, struct artifact *artifact,
		  struct failure *failure);
/* The file or flag that set a scalar, or that first gave a list this entry. NULL if not known. */
const char *layers_source(const struct layers *layers, const struct key *key, const char *entry);
/* Keys that were accepted and do nothing here. */
struct strings layers_warnings(const struct layers *layers);

/* The built-in profiles, and the key `extends`, which names them and other files. */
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

/* The key by which a profile makes a short form. It is no rule, so merging passes over it. */
#define KEY_PROGRAM "program"
/* Reads the file `name` unless its text is given. Leaves `words` alone if the key is not there. */
bool document_program(struct arena *arena, const char *name, struct bytes text,
		      struct strings *words, struct failure *failure);

/* Merges a profile, after those that it extends. One that is merged already is skipped. */
bool layers_add_profile(struct layers *layers, const char *name, struct failure *failure);
/* The names of those that are merged, each before those that it extends. */
struct strings layers_profiles(const struct layers *layers);
/* The merged policy as one file that extends these profiles, and repeats nothing that they say. */
const char *layers_as_extension(const struct layers *layers, struct strings profiles);
/* The files that `extends` has brought in since the last call. */
struct strings layers_take_extended(struct layers *layers);
/* For an artifact that will be neither written nor reopened, and so needs no copy of its policy. */
void layers_skip_embedding(struct layers *layers);

#endif
