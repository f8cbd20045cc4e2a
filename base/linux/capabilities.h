/* A thread's capability sets. CAPABILITY_BIT gives the bit for each. */
#ifndef LANDSTRIP_LINUX_CAPABILITIES_H
#define LANDSTRIP_LINUX_CAPABILITIES_H

#include <stdbool.h>
#include <sys/types.h>

#include "base/linux/kernel.h"

struct capabilities {
	uint64_t effective, permitted, inheritable;
};

/* Of one thread; 0 is the calling one. */
bool capabilities_get(pid_t tid, struct capabilities *sets);
bool capabilities_set(const struct capabilities *sets);

#endif
