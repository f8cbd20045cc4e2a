#include "base/linux/capabilities.h"

#include <sys/syscall.h>
#include <unistd.h>

enum { CAPABILITY_VERSION = 0x20080522 };

struct capability_header {
	uint32_t version;
	int tid;
};

struct capability_half {
	uint32_t effective, permitted, inheritable;
};

bool capabilities_get(pid_t tid, struct capabilities *sets)
{
	struct capability_header header = { CAPABILITY_VERSION, tid };
	struct capability_half half[2] = { { 0 } };
	if (syscall(SYS_capget, &header, half) < 0)
		return false;
	sets->effective = (uint64_t)half[1].effective << 32 | half[0].effective;
	sets->permitted = (uint64_t)half[1].permitted << 32 | half[0].permitted;
	sets->inheritable = (uint64_t)half[1].inheritable << 32 | half[0].inheritable;
	return true;
}

bool capabilities_set(const struct capabilities *sets)
{
	struct capability_header header = { CAPABILITY_VERSION, 0 };
	struct capability_half half[2];
	for (int i = 0; i < 2; i++)
		half[i] = (struct capability_half){ (uint32_t)(sets->effective >> 32 * i),
						    (uint32_t)(sets->permitted >> 32 * i),
						    (uint32_t)(sets->inheritable >> 32 * i) };
	return !syscall(SYS_capset, &header, half);
}
