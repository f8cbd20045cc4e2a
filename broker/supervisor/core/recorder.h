/*
 * All that the launch and the supervisor know of a recorded run's journal. `landstrip run` hands
 * this table to the launch under --record, and the loader, which links no journal, never has one.
 * The journal has a lock of its own.
 */
#ifndef LANDSTRIP_SUPERVISOR_RECORDER_H
#define LANDSTRIP_SUPERVISOR_RECORDER_H

#include <sys/types.h>

#include "base/failure.h"
#include "base/run_options.h"
#include "policy/policy.h"

struct call_request;
struct change;

struct recorder {
	/* Before the supervisor is started. */
	bool (*begin)(struct recorder *self, const struct policy *policy,
		      const struct run_options *options, char *const *argv,
		      struct failure *failure);
	int descriptors[3]; /* which the supervisor must keep open from then on; -1 if unused */
	pid_t program;      /* the supervisor fills this in */

	/* Saves what the change would lose. Gives 0, or the errno that the call must fail with. */
	int (*before)(struct call_request *request, const struct change *change);
	/* The guard of git has put a copy in the place of an equal file. */
	void (*placed)(struct call_request *request, int folder, const char *name);
	/* The command is asking inotify to tell it of a file's removal, or the disk for space. */
	void (*watching)(struct call_request *request);
	/* Once the call has its result, and while its descriptors are still open. */
	void (*after)(struct call_request *request, long result);

	/* In the supervisor: at each tick, when the program ends, and when the last process has. */
	void (*tick)(struct recorder *self);
	void (*program_ended)(struct recorder *self, int status, bool alone);
	void (*end)(struct recorder *self);
	/* In the process that began it, if the supervisor has gone without ending the journal. */
	void (*cut_short)(struct recorder *self);
};

#endif
