/* Threads, with a small stack since thousands of calls may be waiting, and their mutexes. */
#ifndef LANDSTRIP_SUPERVISOR_WORKER_H
#define LANDSTRIP_SUPERVISOR_WORKER_H

#include <pthread.h>
#include <stdbool.h>

/* Sets errno when it fails. */
bool worker_start(pthread_t *thread, void *(*run)(void *), void *payload, bool detached);

/* Holds a module's own mutex until the scope ends. */
#define HOLDING(mutex)                                                                             \
	__attribute__((cleanup(mutex_release))) pthread_mutex_t *const held_mutex = (mutex);       \
	pthread_mutex_lock(held_mutex)

static inline void mutex_release(pthread_mutex_t *const *mutex)
{
	pthread_mutex_unlock(*mutex);
}

#endif
