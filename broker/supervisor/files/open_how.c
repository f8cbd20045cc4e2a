#include "broker/supervisor/files/open_how.h"

#include <fcntl.h>
#include <string.h>
#include <sys/syscall.h>

#include "base/linux/fd.h"
#include "broker/supervisor/core/bounds.h"
#include "broker/supervisor/core/caller.h"

/* O_TMPFILE's own bit is the highest that we know the meaning of. */
enum { KNOWN_FLAGS = 037777777, KNOWN_BOUNDS = 2 * BOUND_CACHED - 1 };

/* A later release may add fields, which must be zero for those who do not know them. */
static int check_tail(struct call_request *request, uint64_t address, size_t size)
{
	unsigned char *tail = arena_array(request->arena, unsigned char, size);
	int error = caller_read(request, address, tail, size);
	for (size_t i = 0; !error && i < size; i++)
		if (tail[i])
			error = -E2BIG;
	return error;
}

int open_how_read(struct call_request *request, struct open_request *how)
{
	uint64_t address = request_value(request, 0);
	uint64_t size = request_value(request, 1);
	if (size < sizeof(*how) || size > (uint64_t)getpagesize())
		return size < sizeof(*how) ? -EINVAL : -E2BIG;
	int error = size > sizeof(*how)
			    ? check_tail(request, address + sizeof(*how), size - sizeof(*how))
			    : 0;
	if (!error)
		error = caller_read(request, address, how, sizeof(*how));
	if (error)
		return error;
	if ((how->flags & ~(uint64_t)KNOWN_FLAGS) || (how->resolve & ~(uint64_t)KNOWN_BOUNDS))
		return -EINVAL;
	/* The kernel judges the combination before it finds that an empty path names nothing. */
	error = (int)result_of(syscall(NR_OPENAT2, -1, "", how, sizeof(*how)));
	return error == -ENOENT ? 0 : error;
}
