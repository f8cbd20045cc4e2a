/* Answers to the kernel. None of these needs the supervisor's lock. */
#ifndef LANDSTRIP_SUPERVISOR_REPLY_H
#define LANDSTRIP_SUPERVISOR_REPLY_H

#include <limits.h>

#include "broker/supervisor/core/supervisor.h"

/* In place of a result: the kernel performs the call, or the reply is someone else's to give. */
#define REPLY_CONTINUE LONG_MIN
#define REPLY_SENT (LONG_MIN + 1)

/* Returns whether the call was still there to take it. */
bool reply_result(const struct supervisor *supervisor, uint64_t id, long result);
/* Gives the caller this descriptor, opened with `flags`, and closes ours. Reply with the result. */
long reply_descriptor(const struct supervisor *supervisor, uint64_t id, int fd, int flags);
/* Makes the caller's descriptor `number` a close-on-exec copy of `fd`. 0 or a negative errno. */
int reply_replace_descriptor(const struct supervisor *supervisor, uint64_t id, int fd, int number);
/* While this holds, the caller's thread id has not passed to another thread. */
bool call_is_waiting(const struct supervisor *supervisor, uint64_t id);

#endif
