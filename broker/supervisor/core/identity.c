#include "broker/supervisor/core/identity.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/linux/capabilities.h"
#include "base/linux/fd.h"

struct identity {
	struct status own;
	struct capabilities capabilities;
};

bool identity_init(struct locked_state *state)
{
	struct identity *identity = arena_new(state->lasting, struct identity);
	state->supervisor->identity = identity;
	errno = -proc_status_at(state->lasting, AT_FDCWD, "/proc/self/status", &identity->own);
	if (errno || !capabilities_get(0, &identity->capabilities))
		return false;
	identity->own.capabilities &= ~CAPABILITY_BIT(SYS_PTRACE);
	return true;
}

const struct status *identity_own(const struct supervisor *supervisor)
{
	return &supervisor->identity->own;
}

bool identity_is_privileged(const struct supervisor *supervisor)
{
	const struct status *own = identity_own(supervisor);
	return supervisor->identity->capabilities.permitted || own->uid != own->euid ||
	       own->gid != own->egid;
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
	struct capabilities sets = supervisor->identity->capabilities;
	sets.effective = effective & sets.permitted;
	return capabilities_set(&sets);
}

/* These two report no failure, only the value that was in force. */
static bool set_fs_id(long call, unsigned id)
{
	syscall(call, id);
	errno = EPERM;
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
		supervisor_fail(supervisor, "switch between its own credentials and a caller's",
				errno);
}

bool identity_pause(struct call_request *request)
{
	const struct supervisor *supervisor = request->supervisor;
	if (!request->switched)
		return false;
	become(supervisor, request->status, identity_own(supervisor),
	       supervisor->identity->capabilities.effective);
	request->switched = false;
	return true;
}

void identity_resume(struct call_request *request, bool paused)
{
	if (!paused || request->switched)
		return;
	become(request->supervisor, identity_own(request->supervisor), request->status,
	       request->status->capabilities);
	request->switched = true;
}

void identity_take(struct call_request *request)
{
	umask(request->status->umask);
	identity_resume(request,
			!same_identity(request->status, identity_own(request->supervisor)));
}
