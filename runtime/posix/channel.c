#include "runtime/posix/channel.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

void message_send(int channel, enum message_type type, int value)
{
	struct message message = { type, value };
	send(channel, &message, sizeof(message), 0);
}

_Noreturn void channel_fail(int channel, const struct failure *failure)
{
	message_send(channel, MESSAGE_FAILED, 0);
	send(channel, failure, sizeof(*failure), 0);
	_exit(1);
}

/* A sender that left a message of ours unread resets the channel, ahead of its last words. */
static bool receive(int channel, void *buffer, size_t size)
{
	ssize_t got = recv(channel, buffer, size, MSG_WAITALL);
	if (got < 0 && errno == ECONNRESET)
		got = recv(channel, buffer, size, MSG_WAITALL);
	return got == (ssize_t)size;
}

struct message message_receive(int channel, struct failure *failure)
{
	struct message message;
	bool whole =
		receive(channel, &message, sizeof(message)) &&
		(message.type != MESSAGE_FAILED || receive(channel, failure, sizeof(*failure)));
	return whole ? message : (struct message){ MESSAGE_LOST, 0 };
}
