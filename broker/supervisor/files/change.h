/*
 * The one way in which the supervisor changes a file: permit, guard, journal, act, note. A handler
 * finds and claims its objects, describes the change, and calls none of those steps itself, so it
 * cannot forget one.
 */
#ifndef LANDSTRIP_FILES_CHANGE_H
#define LANDSTRIP_FILES_CHANGE_H

#include "broker/supervisor/core/found.h"

enum change_kind {
	CHANGE_OPEN,     /* with flags that may write or create */
	CHANGE_NAMELESS, /* O_TMPFILE in the folder `at` */
	CHANGE_CREATE,   /* a folder, a node or a symlink */
	CHANGE_BIND,
	CHANGE_REMOVE,
	CHANGE_LINK_SOURCE, /* `at` may be about to get another name; it has no `act` */
	CHANGE_LINK,
	CHANGE_RENAME,
	CHANGE_TRUNCATE,
	CHANGE_ATTRIBUTES,
};

struct change {
	struct call_request *request;
	enum change_kind kind;
	struct found *at;
	struct found *from; /* of a link or a rename */
	int flags;          /* of an open */
	mode_t mode;        /* of an open; the S_IF type of a creation */
	const char *target; /* of a symlink */
	bool puts_back;     /* what a git command replaced, so that it has its secrets already */

	/*
	 * Gives 0 or a negative errno, and changes nothing on the disk. NULL asks the policy whether
	 * `at` may be altered.
	 */
	int (*permit)(struct change *change);
	/* Gives the call's result. The guard of git may put its own two in the place of these. */
	long (*act)(struct change *change);
	void *details; /* for those two */

	struct adopted_file *adopted; /* private to git/install.c */

	/* An act that opens a new file leaves it here, to be handed over once it has its name. */
	int made;
	bool locked; /* against the hosts that hold paths: see holds.h */
	/* Of a rename onto a masked file: a file with what is to go there, secrets and all. */
	int restored;
	bool watched; /* the file that an open gives must be left in `made`: see late_masks.h */
};

/* Gives the call's result. The journal hears that result from request_finish. */
long change_perform(struct change change);

static inline bool change_is_swap(const struct change *change)
{
	return change->kind == CHANGE_RENAME && (change->request->flags & RENAME_SWAP);
}

/* musl's O_ACCMODE takes in O_PATH. */
enum { ACCESS_BITS = 3 };

#endif
