/* The systems that an artifact can be compiled for. The loader needs none of this. */
#ifndef LANDSTRIP_TARGET_H
#define LANDSTRIP_TARGET_H

#include "targets/emitter.h"

struct target {
	const char *name;
	enum target_id id;
	/* Sets architecture and compiled from the IR alone, or refuses the policy. */
	bool (*compile)(struct arena *arena, struct artifact *artifact, struct failure *failure);
	/* Shows the plan on another system, where no back end can be chosen by probing. */
	const struct emitter *emitter;
	const struct describer *describer;
};

/* The targets' `compile`. */
bool linux_emit(struct arena *arena, struct artifact *artifact, struct failure *failure);
bool macos_emit(struct arena *arena, struct artifact *artifact, struct failure *failure);
bool windows_emit(struct arena *arena, struct artifact *artifact, struct failure *failure);

/* NULL for an unknown name. */
const struct target *target_named(const char *name);
const struct target *target_of(enum target_id id);
/* Completes a lowered artifact. */
bool target_compile(struct arena *arena, struct artifact *artifact, struct failure *failure);

#endif
