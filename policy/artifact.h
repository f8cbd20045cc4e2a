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
enum { ARTIFACT_REVISION = 5 };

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

#endif
