#include "broker/proxy/conduit.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <unistd.h>

/* Pipes take descriptors, and memory that all of the user's processes have one quota for. */
enum { CAPACITY = 512 * 1024, MOST_OPEN = 16 };

static atomic_int open_count;

bool conduit_open(struct conduit *conduit)
{
	if (open_count++ >= MOST_OPEN || pipe2(conduit->ends, O_CLOEXEC | O_NONBLOCK) < 0) {
		open_count--;
		return false;
	}
	fcntl(conduit->ends[1], F_SETPIPE_SZ, CAPACITY);
	return true;
}

void conduit_close(const struct conduit *conduit)
{
	close(conduit->ends[0]);
	close(conduit->ends[1]);
	open_count--;
}

long conduit_fill(const struct conduit *conduit, socket_fd from)
{
	return splice(from, NULL, conduit->ends[1], NULL, CAPACITY, SPLICE_F_NONBLOCK);
}

long conduit_flush(const struct conduit *conduit, socket_fd to, size_t size)
{
	return splice(conduit->ends[0], NULL, to, NULL, size, SPLICE_F_NONBLOCK);
}
