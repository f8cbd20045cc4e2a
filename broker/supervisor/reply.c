#include "broker/supervisor/reply.h"

#include <fcntl.h>

#include "base/linux/fd.h"

bool call_is_waiting(const struct supervisor *supervisor, uint64_t id)
{
	return !fd_control(supervisor->listener, NOTIF_ID_VALID, &id);
}

void reply_result(const struct supervisor *supervisor, uint64_t id, long result)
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
