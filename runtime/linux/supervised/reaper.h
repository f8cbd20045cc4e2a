/*
 * The far end of the front's channel. The reaper passes signals on to the program, has the front
 * stop when the program stops, and waits for every descendant. It runs in the program's parent (the
 * supervisor, or the init of the mounts back end) and, under limits, in a process above that.
 */
#ifndef LANDSTRIP_SUPERVISED_REAPER_H
#define LANDSTRIP_SUPERVISED_REAPER_H

#include <poll.h>
#include <sys/types.h>

#include "runtime/posix/channel.h"

enum { REAPER_EVENTS = 2 };

struct reaper {
	int channel;   /* -1 once the front has gone */
	pid_t program; /* 0 once it has ended, and in a reaper that is not its parent */
	int below; /* 0, or the channel to the program's parent, which gets the front's messages */
	pid_t front;
	int alarm; /* 0, or a pipe that continues the front, where the front cannot be signalled */
	/* Polls these events along with its owner's. NULL polls them alone. */
	void (*wait)(struct reaper *reaper, struct pollfd watched[REAPER_EVENTS], int timeout_ms);
	/* Called after each wait, to call reaper_answer in time. NULL answers as the program ends. */
	void (*act)(struct reaper *reaper);

	int children; /* a signalfd for SIGCHLD */
	int status;   /* the program's */
	bool ended, answered;
	bool alone; /* no child is left */
	bool stopped;
	bool front_resumed; /* and the SIGCONT that did it has yet to come */
	int front_stops;    /* those that the front has been told of, and has not come out of */
};

/* Before the child starts, and with every signal blocked. Sets errno when it fails. */
bool reaper_prepare(struct reaper *reaper);
/* Returns when no descendant is left, and the front has had its answer. */
void reaper_run(struct reaper *reaper);
/* Takes the signal that stopped the program, or 0 when the program goes on or ends. */
void reaper_note_stop(struct reaper *reaper, int signal);
/* Has the front end with the status. If this process is `exiting`, the front waits for it. */
void reaper_answer(struct reaper *reaper, bool exiting);

#endif
