/* Calls that may block run in threads of their own, so that they hold up no other. */
#ifndef LANDSTRIP_SUPERVISOR_JOBS_H
#define LANDSTRIP_SUPERVISOR_JOBS_H

#include "broker/supervisor/request.h"

void jobs_init(struct supervisor *supervisor);
bool jobs_running(const struct supervisor *supervisor);

/* Runs without the lock, and returns what a handler would. */
typedef long job_fn(const struct supervisor *supervisor, uint64_t id, void *payload);
/* The job takes over the request's arena and descriptors. */
long job_start(struct call_request *request, job_fn *run, void *payload);
void jobs_tick(struct supervisor *supervisor);

#endif
