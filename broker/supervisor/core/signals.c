#include "broker/supervisor/core/signals.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "base/linux/capabilities.h"
#include "base/linux/fd.h"
#include "broker/supervisor/core/caller.h"
#include "broker/supervisor/core/procfs.h"
#include "broker/supervisor/core/session_file.h"

struct sending {
	struct call_request *request;
	int file; /* the session's */
	int number;
	const siginfo_t *info; /* or NULL */
	pid_t group;           /* 0 for every process */
	bool sent;
};

/* The kernel judges us and not the caller, who may have become another user. */
static long send_to(const struct sending *sending, int member)
{
	const struct status *caller = sending->request->status;
	struct status target;
	if (proc_status_at(sending->request->arena, member, "status", &target))
		return -ESRCH;
	bool permitted = caller->uid == target.uid || caller->euid == target.uid ||
			 (caller->capabilities & CAPABILITY_BIT(KILL));
	return permitted ? proc_signal(member, sending->number, sending->info) : -EPERM;
}

/* A number that has changed hands was not the member's, and then the signal finds nobody. */
static void send_if_in_group(void *context, pid_t pid, int member)
{
	struct sending *sending = context;
	if (!sending->group || getpgid(pid) == sending->group)
		sending->sent |= !send_to(sending, member);
}

/* Whether the kernel would find a process of this run in the group, and so report success. */
static bool run_is_in_group(struct call_request *request, pid_t group)
{
	AUTO_CLOSE_LIST DIR *all = proc_list_all();
	for (pid_t pid; (pid = proc_next(all)) >= 0;)
		if (getpgid(pid) == group &&
		    proc_is_confined(request->supervisor, proc_stat_of(pid).parent))
			return true;
	return false;
}

static long send_to_group(struct sending *sending, pid_t named)
{
	struct call_request *request = sending->request;
	if (named == INT_MIN)
		return REPLY_CONTINUE;
	sending->group = named == -1 ? 0 : named ? -named : getpgid(request->tid);
	if (named != -1 && sending->group <= 0)
		return REPLY_CONTINUE;
	session_file_each_member(sending->file, send_if_in_group, sending);
	return sending->sent && sending->group && !run_is_in_group(request, sending->group)
		       ? 0
		       : REPLY_CONTINUE;
}

/* The number behind a pidfd, which is -1 once the process has gone. */
static pid_t pid_behind(struct call_request *request, int fd)
{
	struct proc_text info = proc_text_read(
		caller_open(request, arena_printf(request->arena, "fdinfo/%d", fd), O_RDONLY));
	const char *line = strstr(info.text, "\nPid:");
	return line ? (pid_t)strtol(line + strlen("\nPid:"), NULL, 10) : -1;
}

static long send_to_descriptor(const struct sending *sending, int fd)
{
	struct call_request *request = sending->request;
	pid_t pid = pid_behind(request, fd);
	AUTO_CLOSE int member = pid > 0 ? session_file_open_member(sending->file, pid) : -1;
	return member >= 0 && pid_behind(request, fd) == pid ? send_to(sending, member)
							     : REPLY_CONTINUE;
}

long handle_signal(struct call_request *request)
{
	bool plain = request->call->action == ACT_KILL;
	int target = (int)request_argument(request, 1);
	uint64_t address = plain ? 0 : request_value(request, 1);
	siginfo_t info;
	struct sending sending = { .request = request,
				   .file = request->supervisor->options->session.file,
				   .number = (int)request_value(request, 0),
				   .info = address ? &info : NULL };
	/* SIGUSR1 opens Node's debugger, which would run the sender's code with Node's rights. */
	if (sending.number == SIGUSR1 || request->flags || caller_status(request) ||
	    (address && caller_read(request, address, &info, sizeof(info))))
		return REPLY_CONTINUE;
	if (request->call->fd)
		return send_to_descriptor(&sending, target);
	if (plain && target <= 0)
		return send_to_group(&sending, target);
	AUTO_CLOSE int member = session_file_open_member(sending.file, target);
	return member < 0 ? REPLY_CONTINUE : send_to(&sending, member);
}
