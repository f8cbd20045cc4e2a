/* What openat2's RESOLVE_ flags forbid a lookup. Each function gives 0 or the kernel's errno. */
#ifndef LANDSTRIP_SUPERVISOR_BOUNDS_H
#define LANDSTRIP_SUPERVISOR_BOUNDS_H

#include "broker/supervisor/core/request.h"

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

struct bounds {
	struct call_request *request;
	unsigned flags;
	int start;       /* held by the request; set only under BOUND_STEPWISE */
	bool knows_root; /* the kernel finds its root at a leading slash or the first ".." */
	struct bounds_step *here; /* the present folder, linked to those above it up to the start */
};

int bounds_begin(struct bounds *bounds, int start);
/* The lookup is about to move to `fd`, which it found under `name`. */
int bounds_step(struct bounds *bounds, int fd, const char *name);
/* The last name exists, and is not followed. */
int bounds_arrive(const struct bounds *bounds, int folder, const char *name);
/* A symlink's text starts with a slash. Under BOUND_IN_ROOT, that leads to `start`. */
int bounds_jump_to_root(struct bounds *bounds);
/* A link in /proc has led to `fd`. */
int bounds_jump_by_magic(const struct bounds *bounds, int fd);
/* Whether ".." would leave the scope. */
bool bounds_at_top(const struct bounds *bounds);

#endif
