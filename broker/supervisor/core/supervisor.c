#include "broker/supervisor/core/supervisor.h"

#include <string.h>
#include <sys/eventfd.h>

#include "base/linux/fd.h"

enum { STACK_SIZE = 256 * 1024 };

struct state_lock {
	pthread_mutex_t mutex;
	struct locked_state state;
};

bool supervisor_init(struct supervisor *supervisor, struct arena *lasting)
{
	struct state_lock *lock = supervisor->lock = arena_new(lasting, struct state_lock);
	pthread_mutexattr_t attributes;
	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_RECURSIVE);
	pthread_mutex_init(&lock->mutex, &attributes);
	pthread_mutexattr_destroy(&attributes);
	lock->state = (struct locked_state){ .supervisor = supervisor, .lasting = lasting };
	supervisor->original = supervisor;
	supervisor->wake = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	return supervisor->wake >= 0;
}

struct supervisor *supervisor_view(struct arena *arena, const struct supervisor *supervisor)
{
	LOCKED struct locked_state *state = supervisor_lock(supervisor);
	struct policy *policy = arena_new(arena, struct policy);
	struct supervisor *view = arena_new(arena, struct supervisor);
	*view = *state->supervisor;
	*policy = policy_for_thread(arena, view->policy);
	view->policy = policy;
	return view;
}

struct locked_state *supervisor_lock(const struct supervisor *view)
{
	pthread_mutex_lock(&view->lock->mutex);
	return &view->lock->state;
}

void supervisor_unlock(struct locked_state *const *state)
{
	pthread_mutex_unlock(&(*state)->supervisor->lock->mutex);
}

void supervisor_wake(const struct supervisor *supervisor)
{
	uint64_t one = 1;
	while (write(supervisor->wake, &one, sizeof(one)) < 0 && errno == EINTR)
		continue;
}

_Noreturn void supervisor_fail(const struct supervisor *view, const char *action, int error)
{
	const struct supervisor *supervisor = supervisor_lock(view)->supervisor;
	struct failure failure;
	fail(&failure, CODE_SUPERVISE_FAILED,
	     "the supervisor cannot %s: %s; the program was killed, and whatever it started is "
	     "still confined, and can no longer write or connect",
	     action, strerror(error));
	supervisor->report_failure(supervisor->context, &failure);
	_exit(1);
}

bool worker_start(pthread_t *joined, void *(*run)(void *), void *payload)
{
	pthread_attr_t attributes;
	if (pthread_attr_init(&attributes))
		return false;
	pthread_attr_setstacksize(&attributes, STACK_SIZE);
	if (!joined)
		pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
	errno = pthread_create(joined ? joined : &(pthread_t){ 0 }, &attributes, run, payload);
	pthread_attr_destroy(&attributes);
	return !errno;
}
