/* What the processes of a launch say to each other over a socket pair, their failures included. */
#ifndef LANDSTRIP_POSIX_CHANNEL_H
#define LANDSTRIP_POSIX_CHANNEL_H

#include "base/failure.h"

enum message_type {
	MESSAGE_LOST, /* is never sent: the other end has closed */
	/* From the front. */
	MESSAGE_SIGNAL,
	MESSAGE_TERMINAL_SIGNAL, /* already sent to the front's whole process group */
	MESSAGE_RESUMED,
	/* To the front. */
	MESSAGE_READY,   /* from the proxy */
	MESSAGE_STOPPED, /* by that signal; 0 says that the program is stopped no more */
	MESSAGE_EXITED,  /* and confined processes remain */
	MESSAGE_ALL_EXITED,
	MESSAGE_FAILED,
};

struct message {
	enum message_type type;
	int value; /* a signal, or a wait status */
};

/* The sender must block or ignore SIGPIPE. */
void message_send(int channel, enum message_type type, int value);
/*
 * Reports the failure and ends this process. The failure's pointers must lead to memory from before
 * the fork, which the receiver has too.
 */
_Noreturn void channel_fail(int channel, const struct failure *failure);
/* Fills in the failure on MESSAGE_FAILED. Only a receiver that cannot get one may pass NULL. */
struct message message_receive(int channel, struct failure *failure);

#endif
