/*
 * The supervisor answers the calls that the filter sends it. One lock covers all of its state, and
 * each call is checked and performed under it; a call that may block moves to a thread of its own.
 */
#ifndef LANDSTRIP_SUPERVISOR_H
#define LANDSTRIP_SUPERVISOR_H

#include <limits.h>
#include <pthread.h>
#include <sys/stat.h>

#include "base/linux/capabilities.h"
#include "targets/linux/plan.h"
#include "base/linux/fd.h"
#include "policy/matcher.h"

/* Handles on one thread, kept between its calls. Each fails once that thread is gone. */
struct caller {
	pid_t tid;
	int proc, status, pidfd;
};

/* From /proc/PID/status. */
struct status {
	bool stopped;
	pid_t tgid, parent, tracer;
	mode_t umask;
	uid_t uid, euid, fsuid;
	gid_t gid, egid, fsgid;
	const gid_t *groups;
	size_t group_count;
	uint64_t capabilities;
	uint64_t pending, shared_pending, blocked;
	unsigned threads;
};

/* Waiting calls are looked in on each tick, so many at most, that others are not held up. */
enum { CALLER_SLOTS = 32, TICK_MS = 20, MOST_CHECKS_A_TICK = 64 };

struct supervisor {
	pthread_mutex_t lock;
	const struct policy *policy;
	const struct plan *plan;
	const struct run_options *options;
	struct arena *lasting;
	struct arena scratch; /* emptied after each call */
	pid_t pid;
	int listener;
	int root;    /* "/" */
	int own_fds; /* "/proc/self/fd" */
	int wake;    /* an eventfd: the event loop has something new to watch */

	struct caller callers[CALLER_SLOTS];
	struct status own;
	struct capabilities own_capabilities;
	bool privileged; /* so a caller may have become someone else */
	bool chrooted;   /* some caller may have another root */
	bool udp_connected;
	mode_t umask;

	struct matcher *grants; /* the Landlock rules */
	bool grants_outlived;   /* a folder that has one was removed or renamed */
	struct stat *listable;  /* one for each of plan->listable */
	struct owned *owned;
	struct traps *traps;
	struct queries *queries;
	struct job *jobs;
	size_t job_count;
	size_t ticks;
};

/* What a denial, and so an approval, is about. */
struct subject {
	enum operation operation;
	const char *name; /* a real path, or a network target */
	dev_t device;     /* with inode, 0 if nothing is there yet */
	ino_t inode;
};

struct denial {
	struct subject subject;
	struct verdict verdict;
	const char *requested; /* the path as the caller gave it */
};

/* The kernel lets one message carry MOST_PASSED descriptors. */
enum { MOST_PASSED = 253, MOST_HELD = MOST_PASSED + 8, MOST_APPROVALS = 4 };

struct request {
	struct supervisor *supervisor;
	const struct notification *notification;
	const struct call *call;
	struct arena *arena;
	struct caller *caller;
	int flags; /* the call's own, and those that its name implies */

	int held[MOST_HELD]; /* closed before the reply */
	size_t held_count;
	const struct status *status; /* read at most once */
	bool switched;               /* this thread has the caller's identity, not ours */
	const char *blind;           /* why the caller could not be examined */

	const struct subject *approvals;
	size_t approval_count;
	bool answered_no;
	struct denial denial; /* set if subject.name is */
};

/* A handler returns the call's result, a negative errno, or one of these. */
#define REPLY_CONTINUE LONG_MIN
#define REPLY_SENT (LONG_MIN + 1)

typedef long handler(struct request *request);
handler handle_open, handle_truncate, handle_mkdir, handle_mknod, handle_symlink, handle_link,
	handle_unlink, handle_rename, handle_chmod, handle_chown, handle_times, handle_xattr,
	handle_file_setattr, handle_ioctl, handle_connect, handle_bind, handle_listen,
	handle_sendto, handle_sendmsg, handle_sendmmsg;

/* dispatch.c */
bool dispatch_start(struct supervisor *supervisor);
/* Runs a call, or runs it again with its query's answer, and replies or asks. */
void dispatch(struct request *request);
void reply(const struct supervisor *supervisor, uint64_t id, long result);
/* Gives the caller this descriptor, opened with `flags`, and closes ours. */
long reply_descriptor(const struct supervisor *supervisor, uint64_t id, int fd, int flags,
		      bool may_execute);
bool still_waiting(const struct supervisor *supervisor, uint64_t id);
/* Positions count from 1; position 0 reads as 0. */
uint64_t argument(const struct request *request, int position);
/* The argument `offset` places after the table's `value`. */
uint64_t value_argument(const struct request *request, int offset);
int folder_argument(const struct request *request, int position);
/* Passes a negative errno through. */
int request_hold(struct request *request, int fd);
void supervisor_wake(const struct supervisor *supervisor);

/* caller.c: each gives a negative errno on failure. */
void callers_init(struct supervisor *supervisor);
struct caller *caller_for(struct supervisor *supervisor, pid_t tid);
int caller_read(struct request *request, uint64_t address, void *buffer, size_t size);
int caller_write(struct request *request, uint64_t address, const void *buffer, size_t size);
/* ENAMETOOLONG if `limit` bytes hold no NUL. */
int caller_string(struct request *request, uint64_t address, size_t limit, const char **string);
/* A copy of the caller's descriptor. */
int caller_descriptor(struct request *request, int fd);
/* The same, or an O_PATH descriptor where no copy can be had. Takes AT_FDCWD. */
int caller_file(struct request *request, int fd, bool *is_copy);
int caller_open(struct request *request, const char *name, int flags);
int caller_stat(struct request *request, const char *name, struct stat *status);
const char *caller_link(struct request *request, const char *name);
int caller_status(struct request *request);

/* status.c */
int status_read(struct arena *arena, int fd, struct status *status);
int status_at(struct arena *arena, int folder, const char *path, struct status *status);
int status_of(struct arena *arena, pid_t pid, struct status *status);

/* identity.c */
bool identity_init(struct supervisor *supervisor);
/* Takes on the caller's permissions; `wholly`, also its umask and the ids that it creates with. */
int identity_assume(struct request *request, bool wholly);
/* Examining the caller takes our own identity. Pause returns what to give to resume. */
bool identity_pause(struct request *request);
void identity_resume(struct request *request, bool paused);

/* lookup.c */
struct found {
	const char *requested;
	const char *path; /* real; NULL for what has none, such as a pipe */
	int parent;       /* holds leaf; -1 if the object was reached without a name */
	const char *leaf;
	int object; /* -1 until found_object */
	bool slash; /* the path ended in one */
	bool via_proc;
	bool removed; /* the object or, if there is a leaf, its parent; `path` is where it was */
	bool looked, exists;
	struct stat status;
};

enum {
	FIND_PARENT = 1,
	FIND_FOLLOW = 2,
	FIND_EMPTY = 4,
	FIND_CREATE = 8,
	FIND_SEARCH = 16,
	FIND_OUR_FOLDER = 32, /* `folder` is a descriptor that we hold, not one of the caller's */
};

/*
 * Resolves as the caller would. A missing last name is no error. FIND_PARENT does not look at it,
 * and leaves a parent that cannot be searched to the call itself, unless FIND_SEARCH is given.
 */
int find(struct request *request, int folder, const char *path, unsigned how, struct found *found);
int find_argument(struct request *request, int fd_position, int path_position, unsigned how,
		  struct found *found);
/* The same for something that must exist, named under AT_ flags. */
int find_existing(struct request *request, bool follow_last, struct found *found);
int found_descriptor(struct request *request, int fd, struct found *found);
int found_look(struct found *found);
int found_object(struct request *request, struct found *found);
/* Whether the last name is "", "." or "..", which no call makes, removes or renames. */
bool found_is_dots(const struct found *found);

/* location.c */
/* *path is NULL for something that is in no folder. */
int location_of(struct request *request, int fd, const char **path, bool *removed);
struct fd_name {
	char text[32];
};
/* The name in own_fds, and the absolute one. */
struct fd_name fd_number(int fd);
struct fd_name fd_link(int fd);
int reopen(const struct supervisor *supervisor, int fd, int flags);

/* procfs.c */
enum proc_owner { PROC_NOBODY, PROC_CALLER, PROC_TRACEE, PROC_CONFINED, PROC_OUTSIDE };
bool is_procfs(int fd);
enum proc_owner proc_owner(struct request *request, int folder);
bool is_confined(struct request *request, const struct status *status);
/* Refuses what the kernel would not let the caller open in another process's /proc entries. */
int proc_check_open(struct request *request, const struct found *found, bool writes);
bool proc_is_own_to_write(struct request *request, const struct found *found);

/* owned.c: what is the command's own, whatever the policy says. */
void owned_init(struct supervisor *supervisor);
/* Whether it was inherited at all, and with this access. */
bool owned_inherited(const struct supervisor *supervisor, const struct found *found);
bool owned_inherited_for(const struct supervisor *supervisor, const struct found *found,
			 enum operation operation);
bool owned_shm_is_free(const struct supervisor *supervisor, const struct found *found);
bool owned_shm(const struct supervisor *supervisor, const struct found *found);
void owned_shm_add(struct supervisor *supervisor, int fd);
void owned_shm_forget(struct supervisor *supervisor, const struct found *found);

/* terminal.c */
bool terminal_is_own_pty(struct request *request, const struct found *found);
bool terminal_is_controlling_alias(const struct found *found);
/* Points `found` at the caller's controlling terminal. */
int terminal_find_controlling(struct request *request, struct found *found);
long terminal_open_peer(struct request *request);

/* permit.c: each gives 0 or a negative errno. */
int permit(struct request *request, enum operation operation, struct found *found);
/* Denies, unless the host has approved just this. */
int deny_path(struct request *request, enum operation operation, const struct found *found,
	      struct verdict verdict);
int deny_target(struct request *request, enum operation operation, const char *target);
bool subject_equal(const struct subject *a, const struct subject *b);
void grants_init(struct supervisor *supervisor);
/* Whether Landlock itself lets the command open this for OP_READ or OP_WRITE. */
bool grants_cover(const struct supervisor *supervisor, enum operation operation, const char *path);
void grants_note_removal(struct supervisor *supervisor, const char *path);

/* jobs.c */
struct waiter {
	uint64_t id;
	pid_t tid;
	bool signal_seen;
};
/* 0 to go on waiting, -ESRCH if the call is gone, or the reply that lets a signal in. */
long waiter_check(struct supervisor *supervisor, struct waiter *waiter);
typedef long job_fn(const struct supervisor *supervisor, uint64_t id, void *payload);
/* The job takes over the request's arena and descriptors. */
long job_start(struct request *request, job_fn *run, void *payload);
void jobs_tick(struct supervisor *supervisor);
bool start_thread(pthread_t *thread, void *(*run)(void *), void *payload, bool detached);

/* record.c */
/* query_id 0 makes the finished record. */
const char *record_json(struct request *request, uint64_t query_id);
const char *record_text(struct request *request);

/* traps.c */
void traps_init(struct supervisor *supervisor);
bool traps_wanted(const struct request *request);
void traps_report(struct request *request);
void traps_report_blind(struct request *request);
/* Queues a line for the trap descriptor; false if there is no room or no reader. */
bool traps_send(struct supervisor *supervisor, const char *line);
void traps_flush(struct supervisor *supervisor);
bool traps_backlog(const struct supervisor *supervisor);
bool traps_reachable(const struct supervisor *supervisor);
/* The program has ended: prints the summary, and lets go of stderr and the trap descriptor. */
void traps_finish(struct supervisor *supervisor, bool failed);

/* queries.c */
void queries_init(struct supervisor *supervisor);
bool queries_open(const struct supervisor *supervisor);
bool queries_waiting(const struct supervisor *supervisor);
/* False if the denial stands without a question. */
bool queries_ask(struct request *request);
void queries_read(struct supervisor *supervisor);
void queries_tick(struct supervisor *supervisor);
/* Denies all that wait, and asks no more. */
void queries_close(struct supervisor *supervisor);

#endif
