/* The ways in which this system can confine a program, and the choice among them. */
#ifndef LANDSTRIP_RUNTIME_BACKEND_H
#define LANDSTRIP_RUNTIME_BACKEND_H

#include "runtime/launch.h"
#include "targets/emitter.h"

enum backend_trait {
	CAN_QUERY = 1, /* it can hold a call until a host has answered */
	CAN_RECORD = 2,
	CAN_SERVE_SESSION = 4,
	/* It can close only what exists, so the state folders are made ahead of it. */
	NEEDS_STATE_FOLDERS = 8,
	NEEDS_MASKED_COPIES = 16, /* it masks a file by putting another in its place */
};

struct backend {
	const char *name;      /* also the mechanism that a refusal to launch names */
	enum target_id target; /* whose artifacts it runs */
	const struct emitter *emitter;
	/* Applies the plan and runs the program. Returns only if the program has not run. */
	void (*enter)(struct arena *arena, const struct launch *launch,
		      const struct emission *emission, struct failure *failure);
	const struct describer *describer; /* NULL if the emitter is the target's own */
	unsigned traits;
};

/* The build picks the system's table. The best comes first, and a row with no name ends it. */
extern const struct backend system_backends[];
/* The row that comes after those, or NULL. It stands apart because the loader does not link it. */
extern const struct backend *const system_fallback;

/*
 * Probes the target's rows in turn, and starts the emission of the first that lacks nothing. If all
 * do, the first is chosen, and its plan's gaps will say what is lost. A name picks one row.
 * NULL is for another system's target, or an unknown name.
 */
const struct backend *backend_choose(struct arena *arena, enum target_id target, const char *name,
				     enum probe_depth depth, struct emission *emission);
/* The same for a launch's artifact and options. NULL comes with a failure. */
const struct backend *backend_for_launch(struct arena *arena, const struct launch *launch,
					 struct emission *emission, struct failure *failure);
/* NULL, or what the best back end misses on this machine. */
static inline const char *emission_lacks(const struct emission *emission)
{
	return emission->fell_back ? emission->fell_back : emission->offer.lacking;
}
/* Refuses a launch that needs more than the back end can do here. A plain launch needs nothing. */
bool backend_check_needs(struct arena *arena, const struct launch *launch,
			 const struct backend *backend, const char *lacking,
			 struct failure *failure);
/* Gives that refusal early, to a caller that would otherwise start something in vain. */
bool backend_can_serve(struct arena *arena, const struct launch *launch, struct failure *failure);
/* Fails if a planned emission is a fallback that would lose a denial, unless the run is best-effort. */
bool backend_check_fallback(struct arena *arena, const struct backend *backend,
			    const struct emission *emission, struct failure *failure);
/* The usage error for a name that picked no row. */
bool backend_refuse_name(const char *name, struct failure *failure);
/* Makes the plan that a launch from here would make, or that of another system's target. */
bool backend_preview(struct arena *arena, struct binding binding, struct emission *emission,
		     struct failure *failure);

#endif
