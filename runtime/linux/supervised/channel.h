/* What the front and the supervisor say to each other, over a socket pair. */
#ifndef LANDSTRIP_SUPERVISED_CHANNEL_H
#define LANDSTRIP_SUPERVISED_CHANNEL_H

enum message_type {
	/* To the supervisor. */
	MESSAGE_SIGNAL,
	MESSAGE_TERMINAL_SIGNAL, /* already sent to the front's whole process group */
	MESSAGE_RESUMED,
	/* To the front. */
	MESSAGE_STOPPED,
	MESSAGE_EXITED, /* and confined processes remain */
	MESSAGE_ALL_EXITED,
	MESSAGE_FAILED, /* a struct failure follows */
};

struct message {
	enum message_type type;
	int value; /* a signal, or a wait status */
};

void message_send(int channel, enum message_type type, int value);

#endif
