/* Keeping the keys of network.credentials out of the processes that stay beside a command. */
#ifndef LANDSTRIP_RUNTIME_WITHHOLD_H
#define LANDSTRIP_RUNTIME_WITHHOLD_H

#include "runtime/launch.h"

/*
 * Erases the keys from the launch's variables, which must be this process's own, since
 * /proc/PID/environ and every later fork would show them. Without a proxy, says what does nothing.
 */
void launch_withhold_keys(struct arena *arena, const struct launch *launch, bool proxied);

#endif
