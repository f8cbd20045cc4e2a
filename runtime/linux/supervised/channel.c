#include "runtime/linux/supervised/channel.h"

#include <sys/socket.h>

void message_send(int channel, enum message_type type, int value)
{
	struct message message = { type, value };
	send(channel, &message, sizeof(message), MSG_NOSIGNAL);
}
