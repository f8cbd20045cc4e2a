/* Receives calls, runs their handlers and replies. */
#include <fcntl.h>
#include <poll.h>

#include "broker/supervisor/supervisor.h"

uint64_t argument(const struct request *request, int position)
{
	return position ? request->notification->args[position - 1] : 0;
}

uint64_t value_argument(const struct request *request, int offset)
{
	return argument(request, request->call->value + offset);
}

int folder_argument(const struct request *request, int position)
{
	return position ? (int)argument(request, position) : AT_FDCWD;
}

int request_hold(struct request *request, int fd)
{
	if (fd < 0)
		return fd;
	if (request->held_count == MOST_HELD) {
		close(fd);
		return -EMFILE;
	}
	request->held[request->held_count++] = fd;
	return fd;
}

void supervisor_wake(const struct supervisor *supervisor)
{
	uint64_t one = 1;
	while (write(supervisor->wake, &one, sizeof(one)) < 0 && errno == EINTR)
		continue;
}

bool still_waiting(const struct supervisor *supervisor, uint64_t id)
{
	return !fd_control(supervisor->listener, NOTIF_ID_VALID, &id);
}

void reply(const struct supervisor *supervisor, uint64_t id, long result)
{
	struct notification_reply answer = { .id = id };
	if (result == REPLY_SENT)
		return;
	if (result == REPLY_CONTINUE)
		answer.flags = NOTIF_FLAG_CONTINUE;
	else if (result < 0)
		answer.error = (int32_t)result;
	else
		answer.value = result;
	while (fd_control(supervisor->listener, NOTIF_SEND, &answer) == -EINTR)
		continue;
}

/*
 * Installing and replying in one step saves a round trip, but the caller then runs while our copy
 * is open, and executing a file that is open for writing fails with ETXTBSY.
 */
long reply_descriptor(const struct supervisor *supervisor, uint64_t id, int fd, int flags,
		      bool may_execute)
{
	bool at_once = !may_execute || (flags & O_ACCMODE) == O_RDONLY;
	struct notification_addfd add = { .id = id,
					  .flags = at_once ? NOTIF_ADDFD_SEND : 0,
					  .source = (uint32_t)fd,
					  .fd_flags = (uint32_t)flags & O_CLOEXEC };
	long result = fd_control(supervisor->listener, NOTIF_ADDFD, &add);
	if (result == -EINVAL && at_once) {
		add.flags = 0;
		result = fd_control(supervisor->listener, NOTIF_ADDFD, &add);
	}
	close(fd);
	return result >= 0 && add.flags ? REPLY_SENT : result;
}

static long handle_chroot(struct request *request)
{
	request->supervisor->chrooted = true;
	return REPLY_CONTINUE;
}

static handler *const handlers[ACT_COUNT] = {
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

static long run_handler(struct request *request)
{
	struct supervisor *supervisor = request->supervisor;
	request->call = call_numbered(ARCH_NATIVE, request->notification->number);
	if (!request->call)
		return -ENOSYS;
	request->arena = &supervisor->scratch;
	request->caller = caller_for(supervisor, (pid_t)request->notification->tid);
	request->flags =
		(int)argument(request, request->call->flags) | request->call->implied_flags;

	long result = handlers[request->call->action](request);
	identity_pause(request);
	while (request->held_count)
		close(request->held[--request->held_count]);
	return result;
}

void dispatch(struct request *request)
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
	reply(request->supervisor, request->notification->id, result);
	arena_reset(&request->supervisor->scratch);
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
			struct request request = { .supervisor = supervisor,
						   .notification = &notification };
			pthread_mutex_lock(&supervisor->lock);
			dispatch(&request);
			pthread_mutex_unlock(&supervisor->lock);
		} else if (error == -ENOENT) {
			rest_if_no_caller_is_left(supervisor);
		} else if (error != -EINTR) {
			_exit(1);
		}
	}
	return NULL;
}

/* Left until the first call comes, since many commands make none. */
bool dispatch_start(struct supervisor *supervisor)
{
	pthread_t thread;
	supervisor->root = open("/", O_PATH | O_CLOEXEC);
	supervisor->own_fds = open("/proc/self/fd", O_PATH | O_CLOEXEC);
	if (supervisor->root < 0 || supervisor->own_fds < 0 || !identity_init(supervisor))
		return false;
	callers_init(supervisor);
	grants_init(supervisor);
	/* Before Linux 6.6 this fails, and calls only take longer. */
	fd_control(supervisor->listener, NOTIF_SET_FLAGS, (void *)NOTIF_SYNC_WAKE_UP);
	return start_thread(&thread, receive, supervisor, true);
}
