/*
 * The supervisor answers the calls that the filter sends it, on many threads at once. This is the
 * state that its modules share. To read them from the top, start at events.h.
 *
 * A handler runs with no lock held. It gets a view: its thread's own `const struct supervisor`,
 * which has only what any thread may use. The rest is another type, which only the lock gives out:
 *
 *	LOCKED struct locked_state *state = supervisor_lock(view);
 *
 * The event loop holds the lock except while it sleeps. Nothing that can block is done under it: a
 * lookup, a use of the user's files, or a read of the caller's memory. Names are guarded apart from
 * state, by claims.h.
 */
#ifndef LANDSTRIP_SUPERVISOR_SUPERVISOR_H
#define LANDSTRIP_SUPERVISOR_SUPERVISOR_H

#include <pthread.h>
#include <sys/types.h>

#include "base/failure.h"
#include "base/keyset.h"
#include "base/run_options.h"
#include "targets/linux/plan.h"

/* Waiting calls are looked in on each tick, so many at most, that others are not held up. */
enum { TICK_MS = 20, MOST_CHECKS_A_TICK = 64 };

struct supervisor {
	/* Given by whoever starts the program. */
	const struct policy *policy;
	const struct plan *plan;
	const struct run_options *options;
	const char *command;       /* its words, joined by spaces */
	struct recorder *recorder; /* NULL unless the run is recorded */
	pid_t pid;
	int listener;
	int proxy; /* takes proxy calls, if the policy is proxied */
	/* Tells the user why the supervisor is about to exit. */
	void (*report_failure)(void *context, const struct failure *failure);
	void *context;

	/* Fixed before the first call is run. */
	pid_t program;
	struct state_lock *lock;
	const struct supervisor *original; /* which the views copy, and which outlives them */
	int root;                          /* "/" */
	int own_fds;                       /* "/proc/self/fd" */
	int wake;                    /* an eventfd: the event loop has something new to watch */
	bool private_umasks;         /* each thread can have its own */
	struct strings temp_folders; /* where the command may make entries of its own */
	/* Private to the modules of these names, and safe to use from any thread. */
	struct callers *callers;
	struct claims *claims;
	const struct identity *identity;
	struct inherited *inherited;
	size_t inherited_count;

	/* Set under the lock. A view has it as it was when its call began. */
	bool chrooted; /* some caller may have another root */
};

struct locked_state {
	struct supervisor *supervisor; /* the original */
	struct arena *lasting;
	struct arena scratch; /* the event loop's */
	bool dispatching;     /* the first call has come */
	int64_t next_tick;
	int timeout; /* how long the event loop may sleep */
	size_t ticks;
	size_t job_count;
	/* Each of these is private to the module of that name. */
	struct git_locks *git_locks; /* git/changes.c */
	size_t untold_refusals; /* git/drafts.c: no call of the writer's has failed for these */
	bool killed_git;
	struct keyset git_paths; /* git/relied.c */
	off_t git_paths_read;
	struct grants *grants;
	struct job *jobs;
	struct link_census *link_census; /* files/link_names.c */
	struct keyset link_counts;       /* files/link_names.c */
	struct own_entries *own_entries;
	char *deep_path; /* found.c */
	struct pool *pool;
	struct queries *queries;
	struct traps *traps;
};

/* From here on, `lasting` is used only under the lock. Sets errno when it fails. */
bool supervisor_init(struct supervisor *supervisor, struct arena *lasting);
/* A view for the calling thread. */
struct supervisor *supervisor_view(struct arena *arena, const struct supervisor *supervisor);

/* The lock may be taken again by the thread that has it. LOCKED gives it back with the scope. */
struct locked_state *supervisor_lock(const struct supervisor *view);
void supervisor_unlock(struct locked_state *const *state);
#define LOCKED __attribute__((cleanup(supervisor_unlock)))

void supervisor_wake(const struct supervisor *supervisor);
/* Reports that it cannot do `action`, and exits, which kills the program. */
_Noreturn void supervisor_fail(const struct supervisor *view, const char *action, int error);

/*
 * A thread with a small stack, since thousands of calls may be waiting. It is detached if `joined`
 * is NULL. Sets errno when it fails.
 */
bool worker_start(pthread_t *joined, void *(*run)(void *), void *payload);

/* Holds a module's own mutex until the scope ends. */
#define HOLDING(mutex)                                                                             \
	__attribute__((cleanup(mutex_release))) pthread_mutex_t *const held_mutex = (mutex);       \
	pthread_mutex_lock(held_mutex)

static inline void mutex_release(pthread_mutex_t *const *mutex)
{
	pthread_mutex_unlock(*mutex);
}

#endif
