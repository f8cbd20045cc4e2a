/*
 * Keeps calls that run at once from changing what another has checked. A call claims the name that
 * it has looked up, and a rename, which moves all beneath a name, claims its whole file system.
 * Claims are granted in the order of asking. A call has one at most, and waits for it with no lock
 * held, so none can deadlock, and a file system that hangs holds up only those who use it.
 *
 * The queue of claims has a lock of its own.
 */
#ifndef LANDSTRIP_SUPERVISOR_CLAIMS_H
#define LANDSTRIP_SUPERVISOR_CLAIMS_H

#include "broker/supervisor/core/request.h"

/* No more than `turns` calls will be at work at once. */
void claims_init(struct locked_state *state, unsigned turns);
/* A call waits for its turn before anything else, and ends it along with its claim. */
void claims_begin_turn(struct call_request *request);
void claims_end_turn(struct call_request *request);

/* These three leave a claim on a file system, or on everything, as it is. */
int claim_name(struct call_request *request, int folder, const char *name);
/* For an object that was reached without a name: nothing on its file system is renamed. */
void claim_location(struct call_request *request, dev_t device);
void claim_drop(struct call_request *request);

int claim_filesystem(struct call_request *request, int fd);
/* For a path that the kernel will walk again. Gives up after a second, and then holds nothing. */
bool claim_everything(struct call_request *request);

/* Whether anything has been renamed since this call began, so that a path may be out of date. */
bool claims_saw_rename(const struct call_request *request);

#endif
