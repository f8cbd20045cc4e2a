/* The entries of a folder, read whole, so that a failure cannot pass for a short listing. */
#ifndef LANDSTRIP_LINUX_LISTING_H
#define LANDSTRIP_LINUX_LISTING_H

#include <dirent.h>

#include "base/arena.h"

struct listed {
	const char *name;
	unsigned char type; /* a DT_ value, which some filesystems leave DT_UNKNOWN */
};

struct folder_listing {
	struct listed *items;
	size_t count;
};

/* Leaves out "." and "..". Returns 0, or an errno value and an empty listing. */
int listing_read(struct arena *arena, const char *path, struct folder_listing *listing);

#endif
