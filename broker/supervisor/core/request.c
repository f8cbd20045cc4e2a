#include "broker/supervisor/core/request.h"

#include <fcntl.h>
#include <string.h>

#include "base/linux/fd.h"
#include "broker/supervisor/core/recorder.h"

uint64_t request_argument(const struct call_request *request, int position)
{
	return position ? request->notification->args[position - 1] : 0;
}

uint64_t request_value(const struct call_request *request, int offset)
{
	return request_argument(request, request->call->value + offset);
}

int request_folder(const struct call_request *request, int position)
{
	return position ? (int)request_argument(request, position) : AT_FDCWD;
}

int request_hold(struct call_request *request, int fd)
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

void request_finish(struct call_request *request, long result)
{
	if (request->supervisor->recorder)
		request->supervisor->recorder->after(request, result);
	while (request->held_count)
		close(request->held[--request->held_count]);
}

long request_note_watch(struct call_request *request)
{
	if (request->supervisor->recorder)
		request->supervisor->recorder->watching(request);
	return REPLY_CONTINUE;
}

bool subject_equal(const struct subject *a, const struct subject *b)
{
	return a->operation == b->operation && a->device == b->device && a->inode == b->inode &&
	       !strcmp(a->name, b->name) &&
	       !strcmp(a->git_setting ? a->git_setting : "", b->git_setting ? b->git_setting : "");
}

bool call_is_waiting(const struct supervisor *supervisor, uint64_t id)
{
	return !fd_control(supervisor->listener, NOTIF_ID_VALID, &id);
}

bool reply_result(const struct supervisor *supervisor, uint64_t id, long result)
{
	struct notification_reply answer = { .id = id };
	if (result == REPLY_SENT)
		return true;
	if (result == REPLY_CONTINUE)
		answer.flags = NOTIF_FLAG_CONTINUE;
	else if (result < 0)
		answer.error = (int32_t)result;
	else
		answer.value = result;
	long error = -EINTR;
	while (error == -EINTR)
		error = fd_control(supervisor->listener, NOTIF_SEND, &answer);
	return !error;
}

/*
 * The kernel can install and reply in one step, but the caller would then run while our copy is
 * open. Its flock would outlast its close, and a program that it had written could not be executed.
 */
int request_replace_descriptor(const struct call_request *request, int fd)
{
	struct notification_addfd add = { .id = request->notification->id,
					  .flags = NOTIF_ADDFD_SETFD,
					  .source = (uint32_t)fd,
					  .wanted = (uint32_t)request_argument(request, 1),
					  .fd_flags = O_CLOEXEC };
	return fd_control(request->supervisor->listener, NOTIF_ADDFD, &add) < 0 ? -errno : 0;
}

long reply_descriptor(const struct supervisor *supervisor, uint64_t id, int fd, int flags)
{
	struct notification_addfd add = { .id = id,
					  .source = (uint32_t)fd,
					  .fd_flags = (uint32_t)flags & O_CLOEXEC };
	long number = fd_control(supervisor->listener, NOTIF_ADDFD, &add);
	close(fd);
	return number;
}
