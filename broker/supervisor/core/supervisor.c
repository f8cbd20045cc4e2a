#include "broker/supervisor/core/supervisor.h"

#include <sys/eventfd.h>
#include <string.h>

#include "base/linux/fd.h"

bool supervisor_init(struct supervisor *supervisor)
{
	pthread_mutexattr_t attributes;
	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_RECURSIVE);
	pthread_mutex_init(&supervisor->lock, &attributes);
	pthread_mutexattr_destroy(&attributes);
	supervisor->whole = supervisor;
	supervisor->wake = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	return supervisor->wake >= 0;
}

/* Fields are named one by one, so that a new one stays behind the lock until it is named here. */
struct supervisor *supervisor_view(struct arena *arena, const struct supervisor *supervisor)
{
	LOCKED struct supervisor *whole = supervisor_lock(supervisor);
	struct policy *policy = arena_new(arena, struct policy);
	struct supervisor *view = arena_new(arena, struct supervisor);
	*policy = policy_for_thread(arena, whole->policy);
	*view = (struct supervisor){ .policy = policy,
				     .plan = whole->plan,
				     .options = whole->options,
				     .journal = whole->journal,
				     .pid = whole->pid,
				     .listener = whole->listener,
				     .proxy = whole->proxy,
				     .whole = whole,
				     .root = whole->root,
				     .own_fds = whole->own_fds,
				     .wake = whole->wake,
				     .temp_folders = whole->temp_folders,
				     .callers = whole->callers,
				     .claims = whole->claims,
				     .identity = whole->identity };
	return view;
}

void supervisor_refresh(struct supervisor *view)
{
	view->chrooted = view->whole->chrooted;
	view->udp_connections = view->whole->udp_connections;
}

struct supervisor *supervisor_lock(const struct supervisor *view)
{
	pthread_mutex_lock(&view->whole->lock);
	return view->whole;
}

void supervisor_unlock(struct supervisor *const *supervisor)
{
	pthread_mutex_unlock(&(*supervisor)->lock);
}

void supervisor_wake(const struct supervisor *supervisor)
{
	uint64_t one = 1;
	while (write(supervisor->wake, &one, sizeof(one)) < 0 && errno == EINTR)
		continue;
}

_Noreturn void supervisor_fail(const struct supervisor *view, const char *action, int error)
{
	const struct supervisor *supervisor = supervisor_lock(view);
	struct failure failure;
	fail(&failure, CODE_SUPERVISE_FAILED,
	     "the supervisor cannot %s: %s; the program was killed, and whatever it started is "
	     "still confined, and can no longer write or connect",
	     action, strerror(error));
	supervisor->report_failure(supervisor->context, &failure);
	_exit(1);
}
