#include "broker/supervisor/core/worker.h"

#include "base/linux/fd.h"

enum { STACK_SIZE = 256 * 1024 };

bool worker_start(pthread_t *thread, void *(*run)(void *), void *payload, bool detached)
{
	pthread_attr_t attributes;
	if (pthread_attr_init(&attributes))
		return false;
	pthread_attr_setstacksize(&attributes, STACK_SIZE);
	if (detached)
		pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
	errno = pthread_create(thread, &attributes, run, payload);
	pthread_attr_destroy(&attributes);
	return !errno;
}
