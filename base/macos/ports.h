/* The TCP and UDP ports at which something on this machine waits. */
#ifndef LANDSTRIP_MACOS_PORTS_H
#define LANDSTRIP_MACOS_PORTS_H

#include <stdint.h>

#include "base/arena.h"

struct busy_ports {
	bool tcp[UINT16_MAX + 1], udp[UINT16_MAX + 1];
};

/* NULL, with errno set, if they cannot be listed. */
struct busy_ports *busy_ports_find(struct arena *arena);
/* Adds those of the processes that this user may inspect. */
bool busy_ports_add_own(struct arena *arena, struct busy_ports *busy);

#endif
