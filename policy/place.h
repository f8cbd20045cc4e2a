/* Following a path through the symlinks of a place. */
#ifndef LANDSTRIP_PLACE_H
#define LANDSTRIP_PLACE_H

#include "policy/policy.h"

struct crossing {
	const char *link;       /* the link's own real location */
	const char *unfollowed; /* the whole path, had the link been a folder */
	bool fixed;
};

struct resolution {
	const char *path; /* NULL if links loop */
	enum entry_type type;
	struct crossing *crossings;
	size_t crossing_count;
};

/* `base` is real, and `rest` is taken from there even if it starts with "/". */
struct resolution place_follow(struct arena *arena, const struct place *place, const char *base,
			       const char *rest);
/* What follows /proc/self or /proc/thread-self, which mean another thing to each process. */
const char *path_under_proc_self(const char *path);
bool place_is_absolute(const struct place *place, const char *path);

#endif
