#include "broker/supervisor/git/locks.h"

#include <fcntl.h>
#include <time.h>

#include "base/linux/fd.h"
#include "base/linux/stamp.h"
#include "broker/supervisor/core/caller.h"
#include "broker/supervisor/git/install.h"

/* Git holds a lock for a moment, so an old one was left by a crash. */
enum { MOST_LOCKS = 256, STALE_SECONDS = 60 };

struct git_locks {
	struct stamp latest[MOST_LOCKS]; /* a ring */
	size_t count;
};

static void remember(const struct supervisor *view, const struct stamp *stamp)
{
	LOCKED struct locked_state *state = supervisor_lock(view);
	if (!state->git_locks)
		state->git_locks = arena_new(state->lasting, struct git_locks);
	state->git_locks->latest[state->git_locks->count++ % MOST_LOCKS] = *stamp;
}

static bool is_remembered(const struct supervisor *view, const struct stamp *stamp)
{
	LOCKED struct locked_state *state = supervisor_lock(view);
	const struct git_locks *locks = state->git_locks;
	for (size_t i = 0; locks && i < locks->count && i < MOST_LOCKS; i++)
		if (stamp_equal(&locks->latest[i], stamp))
			return true;
	return false;
}

/* The lock is always made with O_EXCL, since another git may have taken the lock since we looked. */
long git_create_lock(struct change *change)
{
	int error = caller_impersonate(change->request, true);
	change->flags |= O_EXCL;
	change->made = error ? error
			     : open_exact(change->at->parent, change->at->leaf, change->flags,
					  change->mode);
	if (change->made < 0)
		return change->made;
	struct stamp stamp;
	if (!stamp_of(change->made, &stamp))
		remember(change->request->supervisor, &stamp);
	return 0;
}

/* A missing lock is an error here, since another git could make it before the call is run. */
int git_check_lock(struct call_request *request, struct found *found)
{
	if (git_role_of(request->supervisor->policy, found->path).part != GIT_LOCK)
		return 0;
	int object = found_object(request, found);
	struct stat status;
	struct stamp stamp;
	if (object < 0 || fstat(object, &status) < 0)
		return object < 0 ? object : -errno;
	if (!S_ISREG(status.st_mode) || time(NULL) - status.st_ctime > STALE_SECONDS ||
	    (!stamp_of(object, &stamp) && is_remembered(request->supervisor, &stamp)))
		return 0;
	return git_deny(request, found, "a lock that another git took within the last minute");
}
