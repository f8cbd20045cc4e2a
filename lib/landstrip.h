/* liblandstrip: build a sandbox policy, ask it, and apply it. See landstrip(3). */
#ifndef LANDSTRIP_H
#define LANDSTRIP_H

#include <stddef.h>
#include <sys/types.h>

/* The release that this header is from, as text and as major * 10000 + minor * 100 + patch. */
#define LANDSTRIP_VERSION_STRING "1.0.0"
#define LANDSTRIP_VERSION_NUMBER 10000

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/*
 * One thread at a time may use a policy, and it owns all that its functions hand out. They return
 * -1 or NULL on failure. Lists end with NULL, and a NULL list is empty.
 */
struct landstrip_policy;

enum landstrip_access {
	LANDSTRIP_READ = 1,
	LANDSTRIP_WRITE = 2,
	LANDSTRIP_CONNECT = 3, /* to a Unix socket */
	LANDSTRIP_BIND = 4
};

/* 0 if the system has no Landlock. */
int landstrip_landlock_abi(void);
/* 1 if the system has Seatbelt and sandbox-exec, otherwise 0. */
int landstrip_seatbelt_available(void);

/* The empty policy: read anything, write nothing, no network. */
struct landstrip_policy *landstrip_policy_new(void);
void landstrip_policy_free(struct landstrip_policy *policy);

/* The latest failure: a stable code such as "POLICY_PARSE_FAILED", and a message. "" if none. */
const char *landstrip_error_code(const struct landstrip_policy *policy);
const char *landstrip_error_message(const struct landstrip_policy *policy);

/* Each adds a layer. If one fails, so does every later use of the policy. */

/* "read-only", "workspace-write" or "workspace-only". */
int landstrip_policy_add_mode(struct landstrip_policy *policy, const char *mode);
/* A built-in profile, such as "dev". */
int landstrip_policy_add_profile(struct landstrip_policy *policy, const char *name);
/* JSON, or YAML if the name ends in .yaml or .yml. The name appears in messages and origins. */
int landstrip_policy_add_text(struct landstrip_policy *policy, const char *name, const char *text,
			      size_t size);
/* A policy file, which a command under the policy then cannot change. */
int landstrip_policy_add_file(struct landstrip_policy *policy, const char *path);
/* Entries, as a file would have them, for a key such as "filesystem.allowWrite". */
int landstrip_policy_add_list(struct landstrip_policy *policy, const char *key,
			      const char *const *entries);

/* The content of an artifact file for this system. */
const void *landstrip_compile(struct landstrip_policy *policy, size_t *size);
/* 1 if the policy allows it, 0 if not. A failure is -1, which is true in C: compare with 1. */
int landstrip_decide(struct landstrip_policy *policy, enum landstrip_access access,
		     const char *path);

/*
 * Starts argv under the policy, and returns the child for the caller to wait for. `loader` is the
 * path of landstrip-exec, `options` are its options, and `stdio` is three descriptors. NULL means
 * the installed loader, no options, this process's environment, and its standard streams.
 * Keep landstrip in the loader's folder: it takes over each launch that is not plain.
 */
pid_t landstrip_spawn(struct landstrip_policy *policy, const char *loader,
		      const char *const *options, const char *const *argv, const char *const *envp,
		      const int *stdio);

/*
 * Confines the calling thread, and those that it starts, for good, with kernel rules alone (Linux).
 * Returns what that leaves open, in words.
 */
const char *const *landstrip_confine_thread(struct landstrip_policy *policy);
/*
 * The same, after limiting reads to the system toolchain and granting these literal paths. The
 * root and the write paths can be read as well as written.
 */
const char *const *landstrip_confine_thread_to(struct landstrip_policy *policy, const char *root,
					       const char *const *read_paths,
					       const char *const *write_paths);

/* A command line, starting with sandbox-exec, to which the caller appends its program's. */
const char *const *landstrip_seatbelt_arguments(struct landstrip_policy *policy);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
