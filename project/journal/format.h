/*
 * What a recorded run leaves in its folder of the store:
 *
 *	journal		a row of entries
 *	N		a copy of the content of object N, with the time at which that was written
 *	N.link		a hard link to that object
 *	N.outside	the Nth file that somebody else had changed before the run overwrote or removed it
 *	spare/		in a run that nobody asked for; has N and N.link of what a build can make again
 *	thinned		empty; made when such a run has left out or dropped a file that it would have kept
 *	of-F-T		empty; F and T are the checksums of the run's folder and of its tag
 *	ended		empty; made once the journal is on the disk with its end
 *
 * The last two are names, which outlast a power cut that empties a file. They tell whose a damaged
 * run was, and a journal that has lost its end from one that never got it.
 *
 * The journal holds states and not calls: what each name led to, and what each object was like,
 * before its first change. So an entry is still true if its call fails, or is never made.
 *
 * Version 1 has no checksums, no entries after JOURNAL_UNDONE, and only the first three files.
 */
#ifndef LANDSTRIP_JOURNAL_FORMAT_H
#define LANDSTRIP_JOURNAL_FORMAT_H

#include <stdint.h>

#include "base/linux/checksum.h"

#define JOURNAL_FILE "journal"
#define JOURNAL_LINK ".link"
#define JOURNAL_OUTSIDE_COPY ".outside"
#define JOURNAL_SPARE "spare"
#define JOURNAL_THINNED "thinned"
#define JOURNAL_SEAL "ended"
#define JOURNAL_LABEL "of-%08x-%08x"
enum { JOURNAL_VERSION = 2, NANOSECONDS = 1000000000 };

enum entry_kind {
	/*
	 * `value` is the version, `object` has the RUN_ bits, and state.born is when the launch began.
	 * The folder, the tag, the runs undone and each word follow.
	 */
	JOURNAL_BEGIN = 1,
	/* The name that follows, in `folder`, led to `object`. `value` has the CHANGES_ bits. */
	JOURNAL_NAME,
	/* `value` has the inode flags. Each xattr follows, as its name, 32 bits of size and value. */
	JOURNAL_ATTRIBUTES,
	JOURNAL_TARGET, /* of a symlink */
	JOURNAL_DENIAL, /* the operation and its target follow */
	JOURNAL_STATUS, /* `value` is what wait gave */
	/* `value` is 1 if the run was cut short, and then `object` counts the changes under way. */
	JOURNAL_END,
	/* An undo made `state` of an object, to stand for the earlier state that follows. */
	JOURNAL_RESTORED,
	JOURNAL_UNDONE, /* an undo has taken back the whole of its runs */
	/* The copy of `object` is whole. It has the size in `state`, and `value` is its checksum. */
	JOURNAL_SAVED,
	/*
	 * The run left an object in `state`, and made no change to it after state.changed. That is
	 * INT64_MAX while the command has it open, and `value` is an errno if its closing goes unseen.
	 */
	JOURNAL_LEFT,
	/* Somebody else gave `state` to the path that follows. `object` is N of N.outside, or 0. */
	JOURNAL_OUTSIDE,
	/* Git replaced the index at the path that follows. `object` and `value` say what was staged. */
	JOURNAL_STAGED,
	/* The run overwrote what it had itself made among git's objects, at the path that follows. */
	JOURNAL_REWRITTEN,
	JOURNAL_TITLE,       /* the words that follow replace those of the heading */
	JOURNAL_LAST_PATH,   /* that a step changed, where its words say little */
	JOURNAL_UNDONE_PATH, /* an undo has taken back what its runs did at the path that follows */
	JOURNAL_KINDS,
};

enum {
	RUN_IS_STEP = 1,    /* it is one of several journals of its launch */
	RUN_IS_UNASKED = 2, /* it let each change through, saved or not */
};

enum {
	CHANGES_NAME = 1,       /* the name may come to lead elsewhere */
	CHANGES_CONTENT = 2,    /* the object may be written */
	CHANGES_ATTRIBUTES = 4, /* or get another mode, owner, time or xattr */
	CHANGES_EXISTENCE = 8,  /* or lose this name, and get no other */
	CHANGES_IN_TEMP = 16,   /* in a shared temp folder, where nothing else is recorded */
	CHANGES_MASKED = 32,    /* its secrets are saved, and must not be shown */
};

/* Times are in nanoseconds. `mode` is 0 if nothing is there. */
struct object_state {
	uint64_t device, inode, size, special;
	int64_t born, changed, modified, accessed;
	uint32_t mode, user, group, links;
};

/* Little-endian. Texts that follow an entry each end in a NUL. */
struct journal_entry {
	uint32_t kind, size;
	/* Objects count from 1, which is the root folder. 0 is none, or one that the run made. */
	uint32_t object, folder;
	uint32_t value;
	uint32_t checksum; /* of the entry with a 0 here, and of what follows it */
	int64_t time;
	struct object_state state;
};
_Static_assert(sizeof(struct journal_entry) == 112, "the format is fixed");
_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the format is little-endian");

static inline uint32_t checksum_entry(struct journal_entry entry, const void *data)
{
	entry.checksum = 0;
	return checksum_add(checksum_add(0, &entry, sizeof(entry)), data, entry.size);
}

#endif
