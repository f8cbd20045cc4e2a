/*
 * What a recorded run leaves in its folder of the store. `journal` is a row of records. The file `N`
 * is a copy of the content of object N, and `N.link` is a hard link to that object.
 *
 * The journal holds states and not calls: what each name led to, and what each object was like,
 * before its first change. So a record is still true if its call fails, or is never made.
 */
#ifndef LANDSTRIP_JOURNAL_FORMAT_H
#define LANDSTRIP_JOURNAL_FORMAT_H

#include <stdint.h>

#define JOURNAL_FILE "journal"
enum { JOURNAL_VERSION = 1, NANOSECONDS = 1000000000 };

enum entry_kind {
	/* `value` is the version. The folder, the tag, the runs undone and each word follow. */
	JOURNAL_BEGIN = 1,
	/* The name that follows, in `folder`, led to `object`. `value` has the CHANGES_ bits. */
	JOURNAL_NAME,
	/* `value` has the inode flags. Each xattr follows, as its name, 32 bits of size and value. */
	JOURNAL_ATTRIBUTES,
	JOURNAL_TARGET, /* of a symlink */
	JOURNAL_DENIAL, /* the operation and its target follow */
	JOURNAL_STATUS, /* `value` is what wait gave */
	JOURNAL_END,    /* `value` is 1 if the run was cut short */
	/* An undo made `state` of an object, to stand for the earlier state that follows. */
	JOURNAL_RESTORED,
	JOURNAL_UNDONE, /* an undo has taken back the whole of its runs */
};

enum {
	CHANGES_NAME = 1,       /* the name may come to lead elsewhere */
	CHANGES_CONTENT = 2,    /* the object may be written */
	CHANGES_ATTRIBUTES = 4, /* or get another mode, owner, time or xattr */
	CHANGES_EXISTENCE = 8,  /* or lose this name, and get no other */
};

/* Times are in nanoseconds. `mode` is 0 if nothing is there. */
struct object_state {
	uint64_t device, inode, size, special;
	int64_t born, changed, modified, accessed;
	uint32_t mode, user, group, links;
};

/* Little-endian. Texts that follow a record each end in a NUL. */
struct journal_entry {
	uint32_t kind, size;
	/* Objects count from 1, which is the root folder. 0 is none, or one that the run made. */
	uint32_t object, folder;
	uint64_t value;
	int64_t time;
	struct object_state state;
};
_Static_assert(sizeof(struct journal_entry) == 112, "the format is fixed");
_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the format is little-endian");

#endif
