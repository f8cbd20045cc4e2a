/* Why landstrip itself stopped: a stable code and a message that holds the remedy. */
#ifndef LANDSTRIP_FAILURE_H
#define LANDSTRIP_FAILURE_H

#include <stdbool.h>

#include "base/text.h"

#define FAILURE_CODES(X)                                                                           \
	X(INTERNAL_ERROR)                                                                          \
	X(USAGE_ERROR)                                                                             \
	X(LAUNCH_FAILED)                                                                           \
	X(POLICY_PARSE_FAILED)                                                                     \
	X(POLICY_IO_FAILED)                                                                        \
	X(POLICY_INVALID_PORT)                                                                     \
	X(POLICY_EMPTY_PATH)                                                                       \
	X(POLICY_HOME_UNAVAILABLE)                                                                 \
	X(POLICY_TRAVERSAL_DEPTH)                                                                  \
	X(POLICY_UNRESTRICTED_READ)                                                                \
	X(POLICY_TCP_BIND_UNSUPPORTED)                                                             \
	X(POLICY_UNIX_SOCKET_UNSUPPORTED)                                                          \
	X(POLICY_UNIX_SOCKET_PATH)                                                                 \
	X(POLICY_DENY_WRITE_SYMLINK_ANCESTOR)                                                      \
	X(POLICY_LIMIT_EXCEEDED)                                                                   \
	X(POLICY_START_TOO_WIDE)                                                                   \
	X(ARTIFACT_INVALID)                                                                        \
	X(SANDBOX_SETUP_FAILED)                                                                    \
	X(SUPERVISE_FAILED)                                                                        \
	X(PLATFORM_UNSUPPORTED)

#define FAILURE_ENUM(name) CODE_##name,
enum failure_code { FAILURE_CODES(FAILURE_ENUM) };

struct failure {
	enum failure_code code;
	const char *mechanism; /* SANDBOX_SETUP_FAILED only */
	const char *program;   /* LAUNCH_FAILED only */
	int error;             /* LAUNCH_FAILED only: an errno value */
	char message[2048];
};

/* Each returns false, so that a caller can `return fail(...)`. */
bool fail(struct failure *failure, enum failure_code code, const char *format, ...)
	PRINTF_LIKE(3, 4);
bool fail_setup(struct failure *failure, const char *mechanism, const char *format, ...)
	PRINTF_LIKE(3, 4);
bool fail_launch(struct failure *failure, const char *program, int error);

const char *failure_code_name(enum failure_code code);
const char *errno_name(int error);
/* The trap, or the readable form of it, with its newline. */
void failure_format(struct text *out, const struct failure *failure, bool readable);

#endif
