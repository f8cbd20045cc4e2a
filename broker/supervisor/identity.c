/* Acting for a caller with its credentials and umask, not ours. */
#include <fcntl.h>
#include <string.h>
#include <sys/syscall.h>

#include "broker/supervisor/supervisor.h"

#define OVERRIDES                                                                                  \
	(CAPABILITY_BIT(CHOWN) | CAPABILITY_BIT(DAC_OVERRIDE) | CAPABILITY_BIT(FOWNER) |           \
	 CAPABILITY_BIT(FSETID))

bool identity_init(struct supervisor *supervisor)
{
	struct status *own = &supervisor->own;
	if (status_at(supervisor->lasting, AT_FDCWD, "/proc/self/status", own) ||
	    !capabilities_get(0, &supervisor->own_capabilities))
		return false;
	own->capabilities &= ~CAPABILITY_BIT(SYS_PTRACE);
	supervisor->umask = own->umask;
	supervisor->privileged = supervisor->own_capabilities.permitted || own->uid != own->euid ||
				 own->gid != own->egid;
	return true;
}

static bool same_groups(const struct status *a, const struct status *b)
{
	return a->group_count == b->group_count &&
	       (!a->group_count || !memcmp(a->groups, b->groups, a->group_count * sizeof(gid_t)));
}

static bool same_identity(const struct status *a, const struct status *b)
{
	return a->euid == b->euid && a->fsuid == b->fsuid && a->egid == b->egid &&
	       a->fsgid == b->fsgid && a->capabilities == b->capabilities && same_groups(a, b);
}

static bool set_effective(const struct supervisor *supervisor, uint64_t effective)
{
	struct capabilities sets = supervisor->own_capabilities;
	sets.effective = effective & sets.permitted;
	return capabilities_set(&sets);
}

/* These two report no failure, only the value that was in force. */
static bool set_fs_id(long call, unsigned id)
{
	syscall(call, id);
	return (unsigned)syscall(call, -1) == id;
}

/* Raw calls, since libc's would change every thread. Going on as the wrong user is never safe. */
static void become(const struct supervisor *supervisor, const struct status *from,
		   const struct status *to, uint64_t capabilities)
{
	bool done =
		set_effective(supervisor, UINT64_MAX) &&
		(same_groups(from, to) || !syscall(SYS_setgroups, to->group_count, to->groups)) &&
		!syscall(SYS_setresgid, -1, to->egid, -1) && set_fs_id(SYS_setfsgid, to->fsgid) &&
		!syscall(SYS_setresuid, -1, to->euid, -1) &&
		set_effective(supervisor, UINT64_MAX) && set_fs_id(SYS_setfsuid, to->fsuid) &&
		set_effective(supervisor, capabilities);
	if (!done)
		_exit(1);
}

bool identity_pause(struct request *request)
{
	const struct supervisor *supervisor = request->supervisor;
	if (!request->switched)
		return false;
	become(supervisor, request->status, &supervisor->own,
	       supervisor->own_capabilities.effective);
	request->switched = false;
	return true;
}

void identity_resume(struct request *request, bool paused)
{
	if (!paused || request->switched)
		return;
	become(request->supervisor, &request->supervisor->own, request->status,
	       request->status->capabilities);
	request->switched = true;
}

/* A caller that still overrides every file permission gets our answers, whatever its ids. */
static bool has_our_powers(const struct request *request)
{
	uint64_t own = request->supervisor->own.capabilities;
	struct capabilities sets;
	return (own & OVERRIDES) == OVERRIDES && capabilities_get(request->caller->tid, &sets) &&
	       sets.effective == own &&
	       still_waiting(request->supervisor, request->notification->id);
}

int identity_assume(struct request *request, bool wholly)
{
	struct supervisor *supervisor = request->supervisor;
	if (!wholly && (!supervisor->privileged || has_our_powers(request)))
		return 0;
	int error = caller_status(request);
	if (error)
		return error;
	if (supervisor->umask != request->status->umask) {
		supervisor->umask = request->status->umask;
		umask(supervisor->umask);
	}
	identity_resume(request, !same_identity(request->status, &supervisor->own));
	return 0;
}
