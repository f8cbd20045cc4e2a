/*
 * The supervisor answers the calls that the filter sends it. One lock covers all of its state, and
 * each call is checked and performed under it; a call that may block moves to a thread of its own.
 *
 * This is the state that its modules share. To read them from the top, start at events.h.
 */
#ifndef LANDSTRIP_SUPERVISOR_SUPERVISOR_H
#define LANDSTRIP_SUPERVISOR_SUPERVISOR_H

#include <pthread.h>
#include <sys/types.h>

#include "base/failure.h"
#include "base/run_options.h"
#include "targets/linux/plan.h"

/* Waiting calls are looked in on each tick, so many at most, that others are not held up. */
enum { TICK_MS = 20, MOST_CHECKS_A_TICK = 64 };

struct supervisor {
	/* Given by whoever starts the program. */
	const struct policy *policy;
	const struct plan *plan;
	const struct run_options *options;
	struct arena *lasting;
	pid_t pid;
	int listener;
	/* Tells the user why the supervisor is about to exit. */
	void (*report_failure)(void *context, const struct failure *failure);
	void *context;

	pthread_mutex_t lock;
	struct arena scratch; /* emptied after each call */
	int root;             /* "/" */
	int own_fds;          /* "/proc/self/fd" */
	int wake;             /* an eventfd: the event loop has something new to watch */
	size_t ticks;
	bool chrooted; /* some caller may have another root */
	bool udp_connected;

	/* Each of these is private to the module of that name. */
	struct caller *callers;
	struct events *events;
	struct grants *grants;
	struct identity *identity;
	struct jobs *jobs;
	struct owned *owned;
	struct queries *queries;
	struct traps *traps;
};

void supervisor_wake(const struct supervisor *supervisor);
/* Reports that it cannot do `action`, and exits, which kills the program. Call it with the lock. */
_Noreturn void supervisor_fail(const struct supervisor *supervisor, const char *action, int error);

#endif
