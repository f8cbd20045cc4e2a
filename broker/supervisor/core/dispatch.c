#include "broker/supervisor/core/dispatch.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "base/linux/fd.h"
#include "broker/supervisor/core/allowlist.h"
#include "broker/supervisor/core/caller.h"
#include "broker/supervisor/core/claims.h"
#include "broker/supervisor/core/grants.h"
#include "broker/supervisor/core/identity.h"
#include "broker/supervisor/core/restarts.h"
#include "broker/supervisor/files/handlers.h"
#include "broker/supervisor/files/late_masks.h"
#include "broker/supervisor/files/masked.h"
#include "broker/supervisor/git/drafts.h"
#include "broker/supervisor/git/stop.h"
#include "broker/supervisor/network/lookups.h"
#include "broker/supervisor/network/peers.h"
#include "broker/supervisor/network/proxied.h"
#include "broker/supervisor/network/send.h"
#include "broker/supervisor/network/sockets.h"
#include "broker/supervisor/processes/handlers.h"
#include "broker/supervisor/reports/queries.h"
#include "broker/supervisor/reports/traps.h"

/* Roughly what one call at work, and the handles that are kept on one caller, take together. */
enum { DESCRIPTORS_A_CALL = 16, MOST_AT_WORK = 4096 };

static long handle_chroot(struct call_request *request)
{
	LOCKED struct locked_state *state = supervisor_lock(request->supervisor);
	state->supervisor->chrooted = true;
	return REPLY_CONTINUE;
}

/* The filter hands over only a clone or unshare that makes a user namespace or shares descriptors. */
static long handle_cloning(struct call_request *request)
{
	if (!(request_argument(request, 1) & CLONE_NEWUSER))
		return callers_note_shared_table();
	traps_report_namespace(request);
	request_finish(request, -EPERM);
	return -EPERM;
}

static long handle_any_ioctl(struct call_request *request)
{
	uint32_t command = (uint32_t)request_value(request, 0);
	return command == IOCTL_ASYNC || command == IOCTL_SET_OWNER || command == IOCTL_SET_GROUP
		       ? handle_signal_owner(request)
		       : handle_ioctl(request);
}

/* Only a proxied run is sent these. */
static long handle_proxied_peer(struct call_request *request)
{
	return proxied_calls->handle_peer_name(request);
}

static call_handler *const handlers[ACT_COUNT] = {
	[ACT_OPEN] = handle_open,
	[ACT_OPENAT2] = handle_openat2,
	[ACT_TRUNCATE] = handle_truncate,
	[ACT_MKDIR] = handle_mkdir_or_mknod,
	[ACT_MKNOD] = handle_mkdir_or_mknod,
	[ACT_SYMLINK] = handle_symlink,
	[ACT_LINK] = handle_link,
	[ACT_UNLINK] = handle_unlink,
	[ACT_RENAME] = handle_rename,
	[ACT_CHMOD] = handle_chmod,
	[ACT_CHOWN] = handle_chown,
	[ACT_UTIME] = handle_times,
	[ACT_UTIMES] = handle_times,
	[ACT_UTIMENS] = handle_times,
	[ACT_SETXATTR] = handle_xattr,
	[ACT_SETXATTRAT] = handle_xattr,
	[ACT_REMOVEXATTR] = handle_xattr,
	[ACT_GETXATTR] = handle_getxattr,
	[ACT_FILE_SETATTR] = handle_file_setattr,
	[ACT_IOCTL] = handle_any_ioctl,
	[ACT_CHROOT] = handle_chroot,
	[ACT_SOCKET] = handle_socket,
	[ACT_CONNECT] = handle_connect,
	[ACT_BIND] = handle_bind,
	[ACT_LISTEN] = handle_listen,
	[ACT_SENDTO] = handle_sendto,
	[ACT_SENDMSG] = handle_sendmsg,
	[ACT_SENDMMSG] = handle_sendmmsg,
	[ACT_GETPEERNAME] = handle_proxied_peer,
	[ACT_GETSOCKOPT] = handle_peer_process,
	[ACT_RECVFROM] = handle_proxied_peer,
	[ACT_RECVMSG] = handle_proxied_peer,
	[ACT_SIGACTION] = handle_sigaction,
	[ACT_SIGALTSTACK] = handle_sigaltstack,
	[ACT_KILL] = handle_signal,
	[ACT_SIGQUEUE] = handle_signal,
	[ACT_KILL_THREAD] = handle_thread_signal,
	[ACT_SIGNAL_OWNER] = handle_signal_owner,
	[ACT_PRIORITY] = handle_priority,
	[ACT_SCHEDULE] = handle_scheduling,
	[ACT_LIMITS] = handle_limits,
	[ACT_IPC_GET] = handle_ipc_get,
	[ACT_IPC_USE] = handle_ipc_use,
	[ACT_QUEUE] = handle_queue,
	[ACT_KEYRING] = handle_keyring,
	[ACT_FSTAT] = masked_status,
	[ACT_WATCH] = request_note_watch,
	[ACT_ALLOCATE] = request_note_watch,
	[ACT_CHECK] = masked_check,
};

/* A filter sees a call before the kernel finds that it has none. These arguments do nothing. */
static bool kernel_lacks(int number)
{
	return number >= NR_FCHMODAT2 &&
	       result_of(syscall(number, -1, 0, -1, -1, -1, -1)) == -ENOSYS;
}

/* Claims do not hold between two runs, which may work on one temp entry at once. */
static long outlast_races(struct call_request *request)
{
	enum { MOST_TRIES = 64 };
	for (int tries = 1;; tries++) {
		request->raced = false;
		long result = handlers[request->call->action](request);
		identity_pause(request);
		bool again = request->raced && (result == -EACCES || result == -EEXIST) &&
			     tries < MOST_TRIES;
		if (again)
			request->denial = (struct denial){ 0 };
		request_finish(request, result);
		if (!again)
			return result;
	}
}

static long run_handler(struct call_request *request)
{
	request->tid = (pid_t)request->notification->tid;
	int number = request->notification->number;
	if (!request->call)
		return number == SYS_clone || number == SYS_unshare ? handle_cloning(request)
								    : -ENOSYS;
	if (kernel_lacks(number))
		return -ENOSYS;
	request->flags =
		(int)request_argument(request, request->call->flags) | request->call->implied_flags;
	return outlast_races(request);
}

long dispatch_call(struct call_request *request)
{
	if (request->query && !call_is_waiting(request->supervisor, request->notification->id))
		return REPLY_SENT;
	request->call = call_numbered(ARCH_NATIVE, request->notification->number);
	/* A signal uses no file, so it does not wait behind calls that hang in a file system. */
	if (!request->call ||
	    (request->call->group != GROUP_SIGNAL && request->call->action != ACT_KILL_THREAD)) {
		claims_begin_turn(request);
		git_settle_drafts();
		masked_settle();
	}
	long result = run_handler(request);
	if (result == -EACCES && request->denial.subject.name && traps_wanted(request)) {
		git_expect_query(request);
		result = queries_ask(request) ? REPLY_SENT : lookups_report(request);
	} else if (result == -EACCES && request->blind) {
		traps_report_blind(request);
	}
	git_stop_if_refused(request, result);
	traps_release(request);
	caller_release(request);
	claims_end_turn(request);
	return result;
}

/* Under a low limit, calls wait for each other rather than fail for want of our descriptors. */
static unsigned affordable_calls(void)
{
	struct rlimit limit = { 0 };
	getrlimit(RLIMIT_NOFILE, &limit);
	rlim_t calls = limit.rlim_cur / DESCRIPTORS_A_CALL;
	return calls > MOST_AT_WORK ? MOST_AT_WORK : calls ? (unsigned)calls : 1;
}

void dispatch_prepare(struct locked_state *state)
{
	struct supervisor *supervisor = state->supervisor;
	const struct plan *plan = supervisor->plan;
	if ((supervisor->root = open("/", O_PATH | O_CLOEXEC)) < 0 ||
	    (supervisor->own_fds = open("/proc/self/fd", O_PATH | O_CLOEXEC)) < 0 ||
	    !identity_init(state))
		supervisor_fail(supervisor, "open the root folder and its own entries in /proc",
				errno);
	unsigned calls = affordable_calls();
	/* A container's own filter may refuse this. */
	supervisor->private_umasks = !unshare(CLONE_FS);
	claims_init(state, supervisor->private_umasks ? calls : 1);
	callers_init(state, calls);
	grants_init(state);
	late_masks_start(state);
	if (!allowlist_load(plan->routes[GROUP_SOCKET_UDP].action == RET_USER_NOTIF,
			    supervisor->policy->proxied || supervisor->options->events ||
				    supervisor->options->traps != TRAPS_NONE,
			    plan->routes[GROUP_CHILD_HANDLER].action == RET_USER_NOTIF))
		supervisor_fail(supervisor, "load its own seccomp filter", errno);
}
