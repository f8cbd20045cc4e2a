#include "broker/supervisor/processes/members.h"

#include "base/linux/fd.h"
#include "broker/supervisor/core/caller.h"
#include "broker/supervisor/core/identity.h"
#include "broker/supervisor/core/session_file.h"
#include "broker/supervisor/reports/traps.h"

bool member_is_caller(struct call_request *request, pid_t pid)
{
	return pid == request->tid || (!caller_status(request) && pid == request->status->tgid);
}

int member_open(struct call_request *request, pid_t pid, bool in_session)
{
	int session = in_session ? request->supervisor->options->session.file : 0;
	AUTO_CLOSE int process = proc_open(pid);
	if (process >= 0 && session_file_has_member(session, process, true))
		return fd_take(&process);
	return getpgid(pid) < 0 ? -ESRCH : -EPERM;
}

int member_refuse(struct call_request *request, pid_t pid, const char *operation)
{
	identity_pause(request);
	traps_report_outside(request, operation, arena_printf(request->arena, "%d", (int)pid),
			     "it is outside the sandbox; do that from outside, or give both runs "
			     "one --session");
	return -EPERM;
}

int member_check(struct call_request *request, pid_t pid, const char *operation)
{
	AUTO_CLOSE int process = member_open(request, pid, true);
	if (process < 0)
		return process == -EPERM ? member_refuse(request, pid, operation) : process;
	int error = caller_impersonate(request, true);
	/* The folder is empty once its number is free. */
	return error ? error : faccessat(process, "stat", F_OK, 0) < 0 ? -ESRCH : 0;
}
