#include "broker/supervisor/core/supervisor.h"

#include <sys/eventfd.h>
#include <string.h>

#include "base/linux/fd.h"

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

void supervisor_refresh(const struct locked_state *state, struct supervisor *view)
{
	view->chrooted = state->supervisor->chrooted;
	view->udp_connections = state->supervisor->udp_connections;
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
