/* One call that the filter has sent us, what has been learnt about it, and its reply. */
#ifndef LANDSTRIP_SUPERVISOR_REQUEST_H
#define LANDSTRIP_SUPERVISOR_REQUEST_H

#include <limits.h>

#include "base/linux/proc.h"
#include "broker/supervisor/core/supervisor.h"
#include "broker/trap.h"

/* What a denial, and so an approval, is about. */
struct subject {
	enum operation operation;
	const char *name; /* a real path, or a network target */
	dev_t device;     /* with inode, 0 if nothing is there yet */
	ino_t inode;
	const char *git_setting; /* as in struct rule, if only that is at stake; or NULL */
};

struct denial {
	struct subject subject;
	struct verdict verdict;
	const char *requested; /* the path as the caller gave it */
	/* Further rules that refuse the same content, each of which gets a trap too. */
	const struct bound_rule *others;
	size_t other_count;
	bool is_lookup;        /* a datagram for a resolver's port */
	const char *looked_up; /* the host that it asks about, if that is known */
};

/* The kernel lets one message carry MOST_PASSED descriptors. */
enum { MOST_PASSED = 253, MOST_HELD = MOST_PASSED + 8, MOST_APPROVALS = 4 };

/* What a call keeps others from changing. Private to claims.c. */
struct claim {
	enum { CLAIM_NOTHING, CLAIM_NAME, CLAIM_FILESYSTEM, CLAIM_EVERYTHING } extent;
	dev_t device;
	ino_t folder;
	const char *name; /* NULL for an object that was reached without one */
	struct claim *next;
};

/* What has been read of the caller's memory, by which replay.h knows a call that comes again. */
struct readings {
	struct arena arena;
	struct reading {
		uint64_t address;
		const void *bytes;
		size_t size;
	} * items;
	size_t count;
};

struct call_request {
	const struct supervisor *supervisor; /* this thread's view */
	const struct notification *notification;
	const struct call *call;
	struct arena *arena;
	pid_t tid;       /* of the calling thread */
	int flags;       /* the call's own, and those that its name implies */
	unsigned bounds; /* openat2's RESOLVE_ flags */

	int held[MOST_HELD]; /* closed before the reply */
	size_t held_count;
	const struct status *status; /* read at most once */
	bool switched;               /* this thread has the caller's identity, not ours */
	const char *blind;           /* why the caller could not be examined */

	struct caller *caller;     /* the handles that it has borrowed, if any */
	struct readings *readings; /* NULL where the kernel takes no call back from us */
	struct claim claim;
	bool has_turn;
	size_t renames_before;

	struct journal_change *changes; /* private to the recorder */
	bool raced; /* it may have failed only as another run changed a name: see own_files.c */

	struct call_query *query; /* the settled one for which it runs again */
	const struct subject *approvals;
	size_t approval_count;
	bool answered_no;
	struct denial denial;         /* set if subject.name is */
	struct trap_process process;  /* see denial_process */
	struct denial_line *withheld; /* see traps.h */
};

/* Returns the call's result, a negative errno, REPLY_CONTINUE or REPLY_SENT. */
typedef long call_handler(struct call_request *request);

/* Positions count from 1; position 0 reads as 0. */
uint64_t request_argument(const struct call_request *request, int position);
/* The argument `offset` places after the table's `value`. */
uint64_t request_value(const struct call_request *request, int offset);
int request_folder(const struct call_request *request, int position);
/* Keeps the descriptor until the reply. Passes a negative errno through. */
int request_hold(struct call_request *request, int fd);
/* Tells the journal the result, for which that needs the held descriptors, and then closes them. */
void request_finish(struct call_request *request, long result);
/* Tells the journal of an inotify_add_watch or a fallocate, and lets that continue. */
call_handler request_note_watch;

bool subject_equal(const struct subject *a, const struct subject *b);

/* In place of a result: the kernel performs the call, or the reply is someone else's to give. */
#define REPLY_CONTINUE LONG_MIN
#define REPLY_SENT (LONG_MIN + 1)

/* Answers to the kernel need no lock. This one returns whether the call was still there to take it. */
bool reply_result(const struct supervisor *supervisor, uint64_t id, long result);
/* Gives the caller this descriptor, opened with `flags`, and closes ours. Reply with the result. */
long reply_descriptor(const struct supervisor *supervisor, uint64_t id, int fd, int flags);
/* Puts `fd`, close-on-exec, at the number that is the call's first argument. Gives 0 or -errno. */
int request_replace_descriptor(const struct call_request *request, int fd);
/* While this holds, the caller's thread id has not passed to another thread. */
bool call_is_waiting(const struct supervisor *supervisor, uint64_t id);

#endif
