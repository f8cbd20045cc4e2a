/* For systems without splice, where a conduit never opens. */
#include "broker/proxy/relay.h"

bool conduit_open(int ends[2])
{
	(void)ends;
	return false;
}

void conduit_close(const int ends[2])
{
	(void)ends;
}

long conduit_move(socket_fd from, socket_fd to, size_t size)
{
	(void)from;
	(void)to;
	(void)size;
	return 0;
}
