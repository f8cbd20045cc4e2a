/* What libSystem exports and its headers deprecate, hide, or lack in a cross toolchain. */
#ifndef LANDSTRIP_MACOS_LIBSYSTEM_H
#define LANDSTRIP_MACOS_LIBSYSTEM_H

#include <errno.h>
#include <stdint.h>
#include <sys/types.h>
#include <unistd.h>

/* For the tests, which run the loader on Linux. */
#ifndef ENOATTR
#define ENOATTR ENODATA
#endif
#ifndef _CS_DARWIN_USER_TEMP_DIR
#define _CS_DARWIN_USER_TEMP_DIR                                                                   \
	65537 /* NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
#endif

int sandbox_init(const char *profile, uint64_t flags, char **error);
/* `parameters` holds names and values in turn, and ends with NULL. */
int sandbox_init_with_parameters(const char *profile, uint64_t flags,
				 const char *const parameters[], char **error);
void sandbox_free_error(char *error);

int sysctlbyname(const char *name, void *value, size_t *size, void *new_value, size_t new_size);

ssize_t getxattr(const char *path, const char *name, void *value, size_t size, uint32_t position,
		 int options);

#endif
