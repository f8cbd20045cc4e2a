/*
 * The steps from what a user gave to an artifact and a bound policy, which the command line and
 * the library share.
 */
#ifndef LANDSTRIP_COMPILER_DRIVER_H
#define LANDSTRIP_COMPILER_DRIVER_H

#include "compiler/compiler.h"
#include "policy/policy.h"

/* What the POLICY options gave. They merge in this order. */
struct sources {
	const char *mode;
	struct strings profiles, files;
	enum policy_format format;
	/* What followed each key's flag. */
	struct flag_words {
		bool on;
		const char *value;
		struct strings entries;
	} flags[KEY_COUNT];
};

/* Completes a lowered artifact for its target. The caller brings it, from targets/. */
typedef bool emit_fn(struct arena *arena, struct artifact *artifact, struct failure *failure);

struct compilation {
	struct arena *arena;
	emit_fn *emit; /* NULL to stop at the IR */
	struct layers *layers;
	struct strings in_use; /* see struct place */
	struct artifact artifact;
};

/* Whether they hold anything besides a mode. */
bool sources_have_rules(const struct sources *sources);

struct compilation compilation_new(struct arena *arena, emit_fn *emit);
/* Merges a policy file, which the command then cannot change. "-" is standard input. */
bool compilation_add_file(struct compilation *compilation, const char *path,
			  enum policy_format format, struct failure *failure);
bool compilation_add_sources(struct compilation *compilation, const struct sources *sources,
			     struct failure *failure);
/* Replaces the layers with the policy that the artifact holds, so that more can be added. */
bool compilation_reopen(struct compilation *compilation, struct failure *failure);
/* Makes the artifact from the layers. */
bool compilation_finish(struct compilation *compilation, enum target_id target,
			struct failure *failure);
/* Whether the artifact is just what this build makes of the policy that it holds. */
bool compilation_is_authentic(const struct compilation *compilation);
/* Binds as a launch would, less the private temp folder. `place` is on a `native` system. */
bool compilation_bind(const struct compilation *compilation, struct place place,
		      enum target_id native, struct policy *policy, struct failure *failure);

#endif
