/* The devices through which a command could read or write a whole filesystem, past every rule. */
#ifndef LANDSTRIP_RUNTIME_LINUX_DISKS_H
#define LANDSTRIP_RUNTIME_LINUX_DISKS_H

#include "base/failure.h"
#include "policy/place.h"

/* Sets the place's disks and devices. Fails if /dev exists and cannot be listed. */
bool disks_find(struct arena *arena, struct place *place, struct failure *failure);

#endif
