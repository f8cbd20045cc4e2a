/* Landlock's system calls, which libc does not wrap. Each sets errno when it fails. */
#ifndef LANDSTRIP_LINUX_LANDLOCK_H
#define LANDSTRIP_LINUX_LANDLOCK_H

#include <stdbool.h>

#include "base/linux/kernel.h"

/* A ruleset descriptor, or -1. */
int landlock_create(struct ruleset_attr handled);
/* The rule covers the object that `fd` names, and all that is beneath it. */
bool landlock_allow_path(int ruleset, int fd, uint64_t rights);
bool landlock_allow_port(int ruleset, uint16_t port, uint64_t rights);
/* Confines the calling thread, and whatever it starts later. */
bool landlock_restrict(int ruleset);

#endif
