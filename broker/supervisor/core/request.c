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

bool subject_equal(const struct subject *a, const struct subject *b)
{
	return a->operation == b->operation && a->device == b->device && a->inode == b->inode &&
	       !strcmp(a->name, b->name);
}
