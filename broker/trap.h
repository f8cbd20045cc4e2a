/* The trap of a denial, as the supervisor and the proxy both write it. */
#ifndef LANDSTRIP_BROKER_TRAP_H
#define LANDSTRIP_BROKER_TRAP_H

#include "policy/decide.h"

/* 0 and NULL where it is not known. */
struct trap_process {
	int pid;
	const char *exe, *cwd;
};

struct trap {
	const char *query_id; /* NULL if the denial is final, and nothing is being asked */
	enum operation operation;
	const char *name; /* a real path, or a network target */
	const char *host; /* that a resolver was to be asked about, or NULL */
	const char *call, *mechanism;
	struct trap_process process; /* that was denied */
	/* For files only. */
	const char *requested_path;
	struct strings flags;
	const struct bound_rule *rule; /* NULL if it is only that no rule allows it */
};

/* One line, with its newline. */
const char *trap_json(struct arena *arena, const struct trap *trap);
/* The same for a trap of kind "process", which is never a query. */
const char *trap_process_json(struct arena *arena, const struct trap *trap, const char *operation);
const char *trap_operation_name(enum operation operation);
bool trap_is_network(enum operation operation);

#endif
