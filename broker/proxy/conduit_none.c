/* For systems without splice, where a conduit never opens. */
#include "broker/proxy/conduit.h"

bool conduit_open(struct conduit *conduit)
{
	(void)conduit;
	return false;
}

void conduit_close(const struct conduit *conduit)
{
	(void)conduit;
}

long conduit_fill(const struct conduit *conduit, socket_fd from)
{
	(void)conduit;
	(void)from;
	return 0;
}

long conduit_flush(const struct conduit *conduit, socket_fd to, size_t size)
{
	(void)conduit;
	(void)to;
	(void)size;
	return 0;
}
