/* A launch in a child, with this process as its query host. Only Linux has queries. */
#ifndef LANDSTRIP_QUERIES_HOST_H
#define LANDSTRIP_QUERIES_HOST_H

#include <poll.h>
#include <signal.h>
#include <sys/types.h>

#include "policy/query.h"
#include "runtime/launch.h"

enum { WATCH_MOST_EVENTS = 2 };

struct watch {
	struct arena *arena;
	void *context;
	/* Runs in the child, and returns only if the program has not run. */
	void (*start)(void *context, struct launch launch, struct failure *failure);
	/* The query's strings last only for the call. It may be answered later. */
	void (*take)(struct watch *watch, const struct query *query);

	int status;            /* the child's, as waitpid gave it */
	bool stopped, resized; /* the child and the terminal; whoever acts on one clears it */
	pid_t child;
	int socket, signals;
	struct text pending; /* a line not yet complete */
	struct outcome *outcome;
};

/* Fill in the first four members before. After a success, call watch_finish. */
bool watch_start(struct watch *watch, const struct launch *launch, struct failure *failure);
/* Waits once, for the caller's events too. False when the program has ended. */
bool watch_step(struct watch *watch, struct pollfd *events, size_t count, int timeout_ms);
void watch_answer(const struct watch *watch, const char *id, bool allow);
/* False if the program never ran. */
bool watch_finish(struct watch *watch, const struct launch *launch, struct failure *failure);

/* The signals that a process between the user and the program takes in, to pass them on. */
sigset_t watch_signals(void);
/* A status from waitpid as a shell would report it. */
int watch_shell_status(int status);

#endif
