/*
 * Resolves a path once, as the caller would: from its folder and its root, with its /proc/self.
 * What is found is claimed (claims.h), in place of whatever name the call found before.
 * The kernel is never left to follow a symlink, since it would do so as us.
 */
#ifndef LANDSTRIP_SUPERVISOR_LOOKUP_H
#define LANDSTRIP_SUPERVISOR_LOOKUP_H

#include "broker/supervisor/core/found.h"

enum {
	FIND_PARENT = 1,
	FIND_FOLLOW = 2,
	FIND_EMPTY = 4,
	FIND_CREATE = 8,
	FIND_SEARCH = 16,
	FIND_OUR_FOLDER = 32, /* `folder` is a descriptor that we hold, not one of the caller's */
};

/* openat2's RESOLVE_ flags, which forbid a lookup some steps. */
enum {
	BOUND_ONE_MOUNT = 0x01,
	BOUND_NO_MAGIC_LINKS = 0x02,
	BOUND_NO_LINKS = 0x04,
	BOUND_BENEATH = 0x08,
	BOUND_IN_ROOT = 0x10,
	BOUND_CACHED = 0x20,
	BOUND_SCOPED = BOUND_BENEATH | BOUND_IN_ROOT,
	/* With these, every folder on the way must be looked at. */
	BOUND_STEPWISE = BOUND_SCOPED | BOUND_ONE_MOUNT,
};

/*
 * Resolves as the caller would. A missing last name is no error. FIND_PARENT does not look at it,
 * and leaves a parent that cannot be searched to the call itself, unless FIND_SEARCH is given.
 */
int find_path(struct call_request *request, int folder, const char *path, unsigned how,
	      struct found *found);
int find_argument(struct call_request *request, int fd_position, int path_position, unsigned how,
		  struct found *found);
/* The same for something that must exist, named under AT_ flags. */
int find_existing(struct call_request *request, bool follow_last, struct found *found);

#endif
