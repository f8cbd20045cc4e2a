/*
 * A job is the part of a call that may block for as long as another process likes. It gives up what
 * other calls wait for, and is interrupted when its caller has a signal to take.
 *
 * The state lock guards the list of jobs.
 */
#ifndef LANDSTRIP_SUPERVISOR_JOBS_H
#define LANDSTRIP_SUPERVISOR_JOBS_H

#include "broker/supervisor/core/request.h"

void jobs_init(void);

/* Returns what a handler would. */
typedef long job_fn(const struct call_request *request, void *payload);
/* Runs the job on this thread, closes the request's descriptors, replies, and gives REPLY_SENT. */
long job_start(struct call_request *request, job_fn *run, void *payload);
void jobs_tick(struct locked_state *state);
/* Frees a thread, by failing the newest job with EAGAIN. */
void jobs_give_up_one(struct locked_state *state);

/* A call that is kept waiting, as a job or a query, must still let its thread take signals, and stop. */
struct waiter {
	uint64_t id;
	pid_t tid;
	bool signal_seen;
};
/* 0 to go on waiting, -ESRCH if the call is gone, or the reply that lets a signal in. */
long waiter_check(struct locked_state *state, struct waiter *waiter);

#endif
