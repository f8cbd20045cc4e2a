/*
 * Signals. From Landlock ABI 6 the kernel keeps them inside the run, and the supervisor sends only
 * those for the session's other runs. Before that it sends each one that leaves its process.
 */
#include "broker/supervisor/processes/handlers.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>

#include "base/linux/capabilities.h"
#include "base/linux/fd.h"
#include "broker/supervisor/core/caller.h"
#include "broker/supervisor/core/identity.h"
#include "broker/supervisor/core/session_file.h"
#include "broker/supervisor/processes/members.h"

static const char operation[] = "signal";

struct sending {
	struct call_request *request;
	int number;
	siginfo_t info;
	bool scoped; /* Landlock would stop the call at the edge of the run */
};

/* Only a queued signal can name another sender than the process that sends it. */
static int prepare(struct call_request *request, struct sending *sending)
{
	uint64_t address = request_argument(request, request->call->path);
	*sending = (struct sending){ .request = request,
				     .number = (int)request_value(request, 0),
				     .scoped = request->supervisor->plan->scoped & SCOPE_SIGNAL };
	int error = caller_status(request);
	if (!error && address)
		error = caller_read(request, address, &sending->info, sizeof(siginfo_t));
	sending->info.si_signo = sending->number;
	if (error || address)
		return error;
	sending->info.si_code = SI_QUEUE;
	sending->info.si_pid = request->status->tgid;
	sending->info.si_uid = request->status->uid;
	return 0;
}

/* The kernel judges us and not the caller, who may have become another user. */
static bool has_our_right_to_signal(const struct call_request *request)
{
	return !identity_is_privileged(request->supervisor) ||
	       (request->status->capabilities & CAPABILITY_BIT(KILL));
}

static bool is_permitted(struct call_request *request, int process)
{
	const struct status *caller = request->status;
	struct status target;
	return has_our_right_to_signal(request) ||
	       proc_status_at(request->arena, process, "status", &target) ||
	       caller->uid == target.uid || caller->euid == target.uid;
}

/* Gives -EPERM for a process outside, and REPLY_CONTINUE for one that is left to Landlock. */
static long open_target(const struct sending *sending, pid_t pid)
{
	/* SIGUSR1 opens Node's debugger, which would run the sender's code with Node's rights. */
	AUTO_CLOSE int process = member_open(sending->request, pid, sending->number != SIGUSR1);
	if (process >= 0 && sending->scoped && session_file_has_member(0, process, true))
		return REPLY_CONTINUE;
	return fd_take(&process);
}

static long send_to(const struct sending *sending, int process)
{
	if (!is_permitted(sending->request, process))
		return -EPERM;
	long result = proc_signal(process, sending->number, &sending->info);
	/* Unlike a queued signal, a plain one is sent when the queue is full. */
	return result == -EAGAIN &&
			       !request_argument(sending->request, sending->request->call->path)
		       ? proc_signal(process, sending->number, NULL)
		       : result;
}

/* Signal 0 only asks whether the process is there. */
static long refuse(const struct sending *sending, pid_t pid)
{
	return sending->number ? member_refuse(sending->request, pid, operation) : -EPERM;
}

static bool is_in_group(const struct sending *sending, pid_t pid, pid_t group)
{
	return group ? getpgid(pid) == group : pid != sending->request->status->tgid;
}

/*
 * A group is the sandbox's if its leader is, since no process outside would join it. Only the kernel
 * can signal it at one stroke, so that no child is forked past the signal.
 */
static bool is_whole_group_ours(const struct sending *sending, pid_t group)
{
	/* To kill(2), group 1 means every process. */
	if (sending->scoped || group <= 1 || !has_our_right_to_signal(sending->request))
		return false;
	AUTO_CLOSE int leader = (int)open_target(sending, group);
	return leader >= 0;
}

/*
 * In other groups, the members are listed before any is signalled, or a child that a handler starts
 * would get the signal too. A killed process starts none, and is not left the time to.
 */
static long send_to_group(const struct sending *sending, pid_t named)
{
	pid_t group = named == -1 ? 0 : named ? -named : getpgid(sending->request->tid);
	pid_t *members = NULL;
	size_t count = 0, done = 0;
	long result = -ESRCH;
	bool left_to_landlock = false;
	if (named != -1 && group <= 0)
		return sending->scoped ? REPLY_CONTINUE : -ESRCH;
	if (is_whole_group_ours(sending, group))
		return result_of(kill(-group, sending->number));
	AUTO_CLOSE_LIST DIR *all = proc_list_all();
	for (pid_t pid = 0; pid >= 0;) {
		if ((pid = proc_next(all)) >= 0 && is_in_group(sending, pid, group))
			*arena_push(sending->request->arena, members, count) = pid;
		for (; done < count && (pid < 0 || sending->number == SIGKILL); done++) {
			long opened = open_target(sending, members[done]);
			AUTO_CLOSE int process = opened < 0 ? -1 : (int)opened;
			left_to_landlock |= opened == REPLY_CONTINUE;
			if (process >= 0 && is_in_group(sending, members[done], group))
				opened = send_to(sending, process);
			if (result && opened <= 0 && opened != -ESRCH)
				result = opened;
		}
	}
	if (left_to_landlock)
		return REPLY_CONTINUE;
	/* As from the kernel, a signal to every process succeeds though none may be signalled. */
	return result != -EPERM ? result : group ? refuse(sending, -group) : 0;
}

/* The number behind a pidfd or a folder of /proc, or a negative errno. */
static pid_t pid_behind(struct call_request *request, int fd)
{
	bool is_copy;
	struct proc_text info = proc_text_read(
		caller_open(request, arena_printf(request->arena, "fdinfo/%d", fd), O_RDONLY));
	const char *line = strstr(info.text, "\nPid:\t");
	if (line) {
		line += strlen("\nPid:\t");
	} else {
		info = proc_text_at(request_hold(request, caller_file(request, fd, &is_copy)),
				    "stat");
		line = info.text;
	}
	pid_t pid = (pid_t)number_at(line, 10, NULL);
	return *line == '-' ? -ESRCH : pid > 0 ? pid : -EBADF;
}

long handle_signal(struct call_request *request)
{
	struct sending sending;
	int named = (int)request_argument(request, 1);
	bool by_descriptor = request->call->fd;
	int error = prepare(request, &sending);
	/* The flags of pidfd_send_signal are refused as they were before Linux 6.9. */
	if (error || request->flags)
		return sending.scoped ? REPLY_CONTINUE : error ? error : -EINVAL;
	if (request->call->action == ACT_KILL && named <= 0)
		return named == INT_MIN ? -ESRCH : send_to_group(&sending, named);
	if (!by_descriptor && (named <= 0 || member_is_caller(request, named)))
		return REPLY_CONTINUE;

	pid_t pid = by_descriptor ? pid_behind(request, named) : named;
	long opened = pid < 0 ? pid : open_target(&sending, pid);
	if (opened < 0)
		return opened == -EPERM ? refuse(&sending, pid)
		       : sending.scoped ? REPLY_CONTINUE
					: opened;
	AUTO_CLOSE int process = (int)opened;
	if (by_descriptor && pid_behind(request, named) != pid)
		return -ESRCH;
	return send_to(&sending, process);
}

/* Before Linux 6.9 a thread has no pidfd, so this goes by number. It does not cross a session. */
long handle_thread_signal(struct call_request *request)
{
	struct sending sending;
	pid_t named = (pid_t)request_argument(request, 1);
	pid_t thread = (pid_t)request_value(request, -1);
	if (named <= 0 || thread <= 0 || member_is_caller(request, named))
		return REPLY_CONTINUE;
	int error = prepare(request, &sending);
	AUTO_CLOSE int process = error ? error : member_open(request, thread, false);
	if (process < 0)
		return process == -EPERM ? refuse(&sending, thread) : process;
	struct status target;
	if (!is_permitted(request, process))
		return -EPERM;
	if (proc_status_at(request->arena, process, "status", &target))
		return -ESRCH;
	bool names_process = request->call->value > 2;
	/* lldb knows its own SIGSTOP by SI_TKILL. A tracee keeps its number until its tracer waits. */
	if (named == target.tgid && target.tracer == request->tid && request->status->threads == 1)
		return REPLY_CONTINUE;
	return result_of(syscall(SYS_rt_tgsigqueueinfo, names_process ? named : target.tgid, thread,
				 sending.number, &sending.info));
}

static long set_owner(struct call_request *request, int fd, struct f_owner_ex owner)
{
	int error = owner.pid ? member_check(request, owner.pid, operation) : 0;
	return error ? error : result_of(fcntl(fd, F_SETOWN_EX, &owner));
}

/* A terminal without an owner would signal its foreground group, which a command can choose. */
static long start_signalling(struct call_request *request, int fd, int flags)
{
	struct f_owner_ex owner;
	char modes[64];
	long error = caller_status(request);
	if (!error && !fd_control(fd, IOCTL_TCGETS, modes) && !fcntl(fd, F_GETOWN_EX, &owner) &&
	    !owner.pid)
		error = set_owner(request, fd,
				  (struct f_owner_ex){ F_OWNER_PID, request->status->tgid });
	/* A signal tells the number of this descriptor, so it has the caller's if that is free. */
	AUTO_CLOSE int twin = fcntl(fd, F_DUPFD_CLOEXEC, (int)request_argument(request, 1));
	return error ? error : result_of(fcntl(twin < 0 ? fd : twin, F_SETFL, flags));
}

/* With no copy to act on, the call can go on only if what was checked cannot be swapped. */
static long check_without_copy(struct call_request *request, bool starts, pid_t owner)
{
	struct stat status;
	const char *name = arena_printf(request->arena, "fd/%d", (int)request_argument(request, 1));
	int error = owner ? member_check(request, owner, operation) : 0;
	if (starts && (!caller_owns_descriptors(request) ||
		       (error = caller_stat(request, name, &status)) || S_ISCHR(status.st_mode)))
		return error == -ENOENT ? -EBADF : -EACCES;
	return error ? error : REPLY_CONTINUE;
}

/* Who gets SIGIO and SIGURG for a descriptor, by fcntl or by ioctl. */
long handle_signal_owner(struct call_request *request)
{
	/* So that no terminal loses its owner between the two steps of start_signalling. */
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	int command = (int)request_value(request, 0);
	uint64_t address = request_value(request, 1);
	int value = (int)address;
	struct f_owner_ex owner;
	bool starts = command == F_SETFL || command == IOCTL_ASYNC;
	if (command == F_SETOWN && value && member_is_caller(request, value))
		return REPLY_CONTINUE;
	int fd = request_hold(request,
			      caller_descriptor(request, (int)request_argument(request, 1)));
	if (fd == -EACCES && request->supervisor->plan->kernel.getfd_blocked &&
	    (starts || (command == F_SETOWN && value != INT_MIN)))
		return check_without_copy(request, starts, starts ? 0 : abs(value));
	int error = fd < 0                   ? fd
		    : command == F_SETOWN_EX ? caller_read(request, address, &owner, sizeof(owner))
		    : request->call->action == ACT_IOCTL
			    ? caller_read(request, address, &value, sizeof(value))
			    : 0;
	if (error || (value == INT_MIN && command != F_SETOWN_EX))
		return error ? error : -EINVAL;
	if (command == IOCTL_ASYNC)
		value = (fcntl(fd, F_GETFL) & ~O_ASYNC) | (value ? O_ASYNC : 0);
	if (command != F_SETOWN_EX)
		owner = (struct f_owner_ex){ value < 0 ? F_OWNER_PGRP : F_OWNER_PID, abs(value) };
	HOLDING(&lock);
	return starts ? start_signalling(request, fd, value) : set_owner(request, fd, owner);
}
