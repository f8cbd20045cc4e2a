/* A launch in a child, with this process as its front and query host. Only Linux has queries. */
#ifndef LANDSTRIP_QUERIES_HOST_H
#define LANDSTRIP_QUERIES_HOST_H

#include "broker/lines.h"
#include "policy/query.h"
#include "runtime/launch.h"
#include "runtime/linux/supervised/front.h"

struct watch {
	struct arena *arena;
	void *context;
	/* Runs in the child, and returns only if the program has not run. */
	void (*start)(void *context, struct launch launch, struct failure *failure);
	/* The query's strings last only for the call. It may be answered later. */
	void (*take)(struct watch *watch, const struct query *query);

	struct front front; /* which says how the program ended, or how the launch failed */
	struct line_splitter lines;
};

/* Fill in the first four members before. */
bool watch_start(struct watch *watch, const struct launch *launch, struct failure *failure);
/* Waits once, for up to two events of the caller's too. False when the program has ended. */
bool watch_step(struct watch *watch, struct pollfd *events, size_t count, int timeout_ms);
void watch_answer(const struct watch *watch, const char *id, bool allow);

#endif
