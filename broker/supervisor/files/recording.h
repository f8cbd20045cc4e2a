/*
 * Under --record, announces each change to the journal before a handler makes it. Without that
 * option these do nothing. Each gives 0, or the negative errno that the call must fail with.
 * The journal guards itself, and there is no other state.
 */
#ifndef LANDSTRIP_SUPERVISOR_RECORDING_H
#define LANDSTRIP_SUPERVISOR_RECORDING_H

#include "project/journal/writer.h"
#include "broker/supervisor/core/found.h"

/* `what` has CHANGES_ bits. With none, the object is only noted, since it may get another name. */
int recording_before(struct call_request *request, const struct found *found, unsigned what);
/* For an open that may write. A name that has not been looked at is opened with O_EXCL. */
int recording_before_open(struct call_request *request, const struct found *found);
int recording_before_link(struct call_request *request, struct found *from, struct found *to);
int recording_before_rename(struct call_request *request, struct found *from, struct found *to);
/* For a file that the guard of git has just put in the place of an equal one. */
void recording_copy_made(struct call_request *request, const struct found *found);
/* Once the handler has returned. */
void recording_after(struct call_request *request, long result);

/* Saves the files that the program will inherit open for writing, since no call announces those. */
bool recording_inherited(struct arena *arena, struct journal *journal, const struct policy *policy,
			 const struct run_options *options, struct failure *failure);

#endif
