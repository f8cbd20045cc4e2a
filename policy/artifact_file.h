/* Artifacts as bytes. landstrip-artifact(5) gives the layout. */
#ifndef LANDSTRIP_ARTIFACT_FILE_H
#define LANDSTRIP_ARTIFACT_FILE_H

#include "policy/artifact.h"

#define ARTIFACT_MAGIC "\x89LSA\r\n\x1a\n"

enum {
	ARTIFACT_MAGIC_SIZE = sizeof(ARTIFACT_MAGIC) - 1,
	/* The envelope's layout. Every release reads each earlier one. */
	ARTIFACT_FORMAT = 1,
	ARTIFACT_SIZE_LIMIT = 256 << 20,
};

/* The bits of a rule's flags field. */
enum { RULE_FLAG_GLOB = 1, RULE_FLAG_PATTERN = 2, RULE_FLAGS_KNOWN = 3 };

bool artifact_encode(struct arena *arena, const struct artifact *artifact, struct bytes *file,
		     struct failure *failure);
/* 64 hex digits that depend on the merged policy, the target and this release. */
const char *artifact_key(struct arena *arena, const struct artifact *artifact);

/*
 * The artifact points into `file`, and `name` appears in messages. One of another revision comes
 * back without its IR and compiled form, to be rebuilt from its policy.
 */
bool artifact_decode(struct arena *arena, const char *name, struct bytes file,
		     struct artifact *artifact, struct failure *failure);
bool artifact_read(struct arena *arena, const char *path, struct artifact *artifact,
		   struct failure *failure);
/* Refuses an artifact made for another target, or for Linux on another architecture. */
bool artifact_expect(const char *name, const struct artifact *artifact, enum target_id target,
		     struct failure *failure);
/* As --target spells it. */
const char *target_id_name(enum target_id id);

#endif
