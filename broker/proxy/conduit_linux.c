#include "broker/proxy/relay.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <unistd.h>

/* Pipes take descriptors, and memory that all of the user's processes have one quota for. */
enum { CAPACITY = 512 * 1024, MOST_OPEN = 16 };

static atomic_int open_count;

bool conduit_open(int ends[2])
{
	if (open_count++ >= MOST_OPEN || pipe2(ends, O_CLOEXEC | O_NONBLOCK) < 0) {
		open_count--;
		return false;
	}
	fcntl(ends[1], F_SETPIPE_SZ, CAPACITY);
	return true;
}

void conduit_close(const int ends[2])
{
	close(ends[0]);
	close(ends[1]);
	open_count--;
}

long conduit_move(socket_fd from, socket_fd to, size_t size)
{
	return splice(from, NULL, to, NULL, size, SPLICE_F_NONBLOCK);
}
