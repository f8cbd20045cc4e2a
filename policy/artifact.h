/* A compiled policy: what the compiler hands to the runtime, in memory or through a file. */
#ifndef LANDSTRIP_ARTIFACT_H
#define LANDSTRIP_ARTIFACT_H

#include "base/failure.h"
#include "policy/ir.h"

/* Artifacts hold these values: append, never renumber. */
enum target_id {
	TARGET_LINUX,
	TARGET_MACOS,
	TARGET_WINDOWS,
	TARGET_WINDOWS_RESTRICTED_USER,
	TARGET_WINDOWS_WRITE_RESTRICTED,
	TARGET_COUNT
};

/*
 * Raise this when the IR's meaning or any target's compiled form changes. The runtime trusts the
 * compiled parts of this revision alone; others are rebuilt from the policy that they hold.
 */
enum { ARTIFACT_REVISION = 8 };

/* What a Linux artifact must name to be of use here. */
#if !defined(__linux__)
#define NATIVE_ARCHITECTURE ""
#elif defined(__aarch64__)
#define NATIVE_ARCHITECTURE "aarch64"
#else
#define NATIVE_ARCHITECTURE "x86_64"
#endif

struct artifact {
	enum target_id target;
	const char *architecture; /* "x86_64" or "aarch64" for Linux, otherwise "" */
	uint32_t revision;
	const char *policy; /* the merged policy, as canonical JSON */
	struct ir ir;
	struct bytes compiled; /* the target's own form */
	struct bytes file;     /* what it was decoded from, if it was */
};

/* Artifacts as bytes. landstrip-artifact(5) gives the layout. */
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

#endif
