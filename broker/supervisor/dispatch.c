#include "broker/supervisor/dispatch.h"

#include <fcntl.h>
#include <poll.h>

#include "base/linux/fd.h"
#include "broker/supervisor/allowlist.h"
#include "broker/supervisor/caller.h"
#include "broker/supervisor/grants.h"
#include "broker/supervisor/identity.h"
#include "broker/supervisor/metadata.h"
#include "broker/supervisor/names.h"
#include "broker/supervisor/open.h"
#include "broker/supervisor/queries.h"
#include "broker/supervisor/reply.h"
#include "broker/supervisor/request.h"
#include "broker/supervisor/send.h"
#include "broker/supervisor/sockets.h"
#include "broker/supervisor/traps.h"
#include "broker/supervisor/worker.h"

static long handle_chroot(struct call_request *request)
{
	request->supervisor->chrooted = true;
	return REPLY_CONTINUE;
}

static call_handler *const handlers[ACT_COUNT] = {
	[ACT_OPEN] = handle_open,
	[ACT_TRUNCATE] = handle_truncate,
	[ACT_MKDIR] = handle_mkdir,
	[ACT_MKNOD] = handle_mknod,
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
	[ACT_FILE_SETATTR] = handle_file_setattr,
	[ACT_IOCTL] = handle_ioctl,
	[ACT_CHROOT] = handle_chroot,
	[ACT_CONNECT] = handle_connect,
	[ACT_BIND] = handle_bind,
	[ACT_LISTEN] = handle_listen,
	[ACT_SENDTO] = handle_sendto,
	[ACT_SENDMSG] = handle_sendmsg,
	[ACT_SENDMMSG] = handle_sendmmsg,
};

static long run_handler(struct call_request *request)
{
	struct supervisor *supervisor = request->supervisor;
	request->call = call_numbered(ARCH_NATIVE, request->notification->number);
	if (!request->call)
		return -ENOSYS;
	request->arena = &supervisor->scratch;
	request->tid = (pid_t)request->notification->tid;
	request->flags =
		(int)request_argument(request, request->call->flags) | request->call->implied_flags;

	long result = handlers[request->call->action](request);
	identity_pause(request);
	while (request->held_count)
		close(request->held[--request->held_count]);
	return result;
}

/* Runs a call, or runs it again with its query's answer, and replies or asks. */
static void run_call(struct call_request *request)
{
	long result = run_handler(request);
	if (result == -EACCES && request->denial.subject.name && traps_wanted(request)) {
		if (queries_ask(request))
			result = REPLY_SENT;
		else
			traps_report(request);
	} else if (result == -EACCES && request->blind) {
		traps_report_blind(request);
	}
	reply_result(request->supervisor, request->notification->id, result);
	arena_reset(&request->supervisor->scratch);
}

void dispatch_settled(struct supervisor *supervisor)
{
	struct call_request request;
	while (queries_take_settled(supervisor, &request))
		if (call_is_waiting(supervisor, request.notification->id))
			run_call(&request);
}

/* Receiving then fails at once, while the event loop may long wait for a reader of stderr. */
static void rest_if_no_caller_is_left(const struct supervisor *supervisor)
{
	struct pollfd listener = { .fd = supervisor->listener };
	if (poll(&listener, 1, 0) > 0 && (listener.revents & POLLHUP))
		pause();
}

static void *receive(void *shared)
{
	struct supervisor *supervisor = shared;
	for (;;) {
		struct notification notification = { 0 };
		long error = fd_control(supervisor->listener, NOTIF_RECV, &notification);
		if (error == 0) {
			struct call_request request = { .supervisor = supervisor,
							.notification = &notification };
			pthread_mutex_lock(&supervisor->lock);
			run_call(&request);
			dispatch_settled(supervisor);
			pthread_mutex_unlock(&supervisor->lock);
		} else if (error == -ENOENT) {
			rest_if_no_caller_is_left(supervisor);
		} else if (error != -EINTR) {
			pthread_mutex_lock(&supervisor->lock);
			supervisor_fail(supervisor, "receive the program's calls", (int)-error);
		}
	}
	return NULL;
}

void dispatch_start(struct supervisor *supervisor)
{
	if ((supervisor->root = open("/", O_PATH | O_CLOEXEC)) < 0 ||
	    (supervisor->own_fds = open("/proc/self/fd", O_PATH | O_CLOEXEC)) < 0 ||
	    !identity_init(supervisor))
		supervisor_fail(supervisor, "open the root folder and its own entries in /proc",
				errno);
	callers_init(supervisor);
	grants_init(supervisor);
	/* Before Linux 6.6 this fails, and calls only take longer. */
	fd_control(supervisor->listener, NOTIF_SET_FLAGS, (void *)NOTIF_SYNC_WAKE_UP);
	if (!allowlist_load())
		supervisor_fail(supervisor, "load its own seccomp filter", errno);
	pthread_t thread;
	if (!worker_start(&thread, receive, supervisor, true))
		supervisor_fail(supervisor, "start the thread that receives calls", errno);
}
