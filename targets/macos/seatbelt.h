/* A bound policy as a Seatbelt profile. Builds on every host. */
#ifndef LANDSTRIP_MACOS_SEATBELT_H
#define LANDSTRIP_MACOS_SEATBELT_H

#include "policy/artifact.h"
#include "policy/decide.h"
#include "targets/gaps.h"

struct seatbelt {
	const char *profile;
	struct strings parameters; /* names and values in turn, then NULL past the count */
	struct gaps gaps;
};

/*
 * Adds the path rules to the artifact's part of the profile. They wait until now because where
 * they lead, and which of them lies deeper, depends on the place.
 */
bool seatbelt_bind(struct arena *arena, const struct artifact *artifact,
		   const struct policy *policy, struct seatbelt *seatbelt, struct failure *failure);
/* A command line from sandbox-exec to "--", with NULL past the count. */
bool seatbelt_arguments(struct arena *arena, const struct artifact *artifact,
			const struct policy *policy, struct strings *arguments,
			struct failure *failure);

/* Compiles the part of the profile that is the same in every place. */
bool macos_emit(struct arena *arena, struct artifact *artifact, struct failure *failure);

#endif
