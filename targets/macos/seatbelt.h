/* The plan of seatbelt_emitter. Builds on every host. */
#ifndef LANDSTRIP_MACOS_SEATBELT_H
#define LANDSTRIP_MACOS_SEATBELT_H

#include "targets/emitter.h"

struct seatbelt {
	const char *profile;
	const char **parameters; /* names and values in turn, then NULL */
};

/* A command line from sandbox-exec to "--", with NULL past the count. */
struct strings seatbelt_arguments(struct arena *arena, const struct seatbelt *seatbelt);

#endif
