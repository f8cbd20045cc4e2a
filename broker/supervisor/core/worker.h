/* Threads with a small stack, since thousands of calls may be waiting. */
#ifndef LANDSTRIP_SUPERVISOR_WORKER_H
#define LANDSTRIP_SUPERVISOR_WORKER_H

#include <pthread.h>
#include <stdbool.h>

/* Sets errno when it fails. */
bool worker_start(pthread_t *thread, void *(*run)(void *), void *payload, bool detached);

#endif
