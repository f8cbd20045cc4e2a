/* The process that the user started. It passes signals on, and stops and ends as the program does. */
#ifndef LANDSTRIP_SUPERVISED_FRONT_H
#define LANDSTRIP_SUPERVISED_FRONT_H

#include <poll.h>

#include "runtime/launch.h"
#include "runtime/linux/supervised/spawn.h"
#include "runtime/posix/channel.h"

enum { FRONT_MOST_EVENTS = 2 };

struct front {
	/* A host of queries has its own job control, and gets these two in place of the signals. */
	bool is_host;
	bool stopped, resized; /* the program and the terminal; whoever acts on one clears it */
	struct pollfd traps;   /* a host's socket, which is polled along with the rest */
	struct collector *collector; /* or NULL */
	pid_t child;
	int channel, far_end, signals;
	struct message ending;   /* if the child is lost, the value is the child's wait status */
	struct failure *failure; /* is filled in on MESSAGE_FAILED */
};

/* The caller then starts the child and gives it `far_end`. Sets errno when it fails. */
bool front_open(struct front *front, struct collector *collector, struct failure *failure);
/*
 * Waits once, for the caller's events too. False once `ending` is set; the child has then been
 * reaped, unless confined processes remain.
 */
bool front_step(struct front *front, struct pollfd *events, size_t count, int timeout_ms);
/* Ends this process as the program ended. */
_Noreturn void front_end(const struct front *front);

#endif
