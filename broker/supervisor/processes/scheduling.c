/* Changes of priority, affinity and resource limits, which no version of Landlock limits. */
#include "broker/supervisor/processes/handlers.h"

#include <sys/syscall.h>

#include "base/linux/capabilities.h"
#include "base/linux/fd.h"
#include "broker/supervisor/core/caller.h"
#include "broker/supervisor/core/identity.h"
#include "broker/supervisor/processes/members.h"

enum { FIRST_ATTRIBUTES = 48, LARGEST_ARGUMENT = 1024 };

static const char operation[] = "schedule";

static long perform(struct call_request *request, pid_t pid, const uint64_t *arguments)
{
	int error = member_check(request, pid, operation);
	return error ? error
		     : result_of(syscall(request->notification->number, arguments[0], arguments[1],
					 arguments[2], arguments[3]));
}

/* setpriority and ioprio_set. A group is the sandbox's if its leader is. */
long handle_priority(struct call_request *request)
{
	enum { PROCESS, GROUP, USER };
	const uint64_t *given = request->notification->args;
	unsigned kind = (unsigned)given[0] - (request->notification->number == SYS_ioprio_set);
	pid_t pid = (pid_t)given[1];
	if (kind > USER || (kind == PROCESS && (!pid || member_is_caller(request, pid))))
		return REPLY_CONTINUE;
	if (kind == USER)
		return member_refuse(request, -1, operation);
	pid = pid ? pid : getpgid(request->tid);
	return pid <= 0 ? -ESRCH
			: perform(request, pid, (uint64_t[4]){ given[0], (uint64_t)pid, given[2] });
}

/* The calls whose names start with sched_set. */
long handle_scheduling(struct call_request *request)
{
	const uint64_t *given = request->notification->args;
	uint64_t arguments[4] = { given[0], given[1], given[2] };
	uint64_t *pointer = &arguments[request->call->path - 1];
	uint32_t copy[LARGEST_ARGUMENT / sizeof(uint32_t)] = { 0 };
	pid_t pid = (pid_t)given[0];
	if (pid <= 0 || !*pointer || member_is_caller(request, pid))
		return REPLY_CONTINUE;

	uint32_t size = sizeof(int);
	int error = 0;
	if (request->notification->number == SYS_sched_setaffinity) {
		size = (uint32_t)given[1] < sizeof(copy) ? (uint32_t)given[1] : sizeof(copy);
		arguments[1] = size;
	} else if (request->notification->number == SYS_sched_setattr) {
		error = caller_read(request, *pointer, &size, sizeof(size));
		size = size ? size : FIRST_ATTRIBUTES;
	}
	if (!error)
		error = size > sizeof(copy) ? -E2BIG : caller_read(request, *pointer, copy, size);
	/* Read again, the size might now exceed our copy. */
	if (request->notification->number == SYS_sched_setattr)
		copy[0] = size;
	*pointer = (uintptr_t)copy;
	return error ? error : perform(request, pid, arguments);
}

/* prlimit, with a pid and new limits. */
long handle_limits(struct call_request *request)
{
	const uint64_t *given = request->notification->args;
	uint64_t wanted[2], old[2];
	long error = caller_status(request);
	if (error || (error = caller_read(request, given[2], wanted, sizeof(wanted))))
		return error;
	/* The kernel goes by real ids, and ours stay when we take on the caller's permissions. */
	const struct status *caller = request->status, *own = identity_own(request->supervisor);
	if ((caller->uid != own->uid || caller->gid != own->gid) &&
	    !(caller->capabilities & CAPABILITY_BIT(SYS_RESOURCE)))
		return -EPERM;
	error = perform(request, (pid_t)given[0],
			(uint64_t[]){ given[0], given[1], (uintptr_t)wanted, (uintptr_t)old });
	return error || !given[3] ? error : caller_write(request, given[3], old, sizeof(old));
}
