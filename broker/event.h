/*
 * What the supervisor and the proxy tell the front, which collects it for the person, the model and
 * the receipt. They share one socket of packets that no command holds, and each sends an event
 * before it answers the call, so the front learns things in the order that the command did.
 */
#ifndef LANDSTRIP_BROKER_EVENT_H
#define LANDSTRIP_BROKER_EVENT_H

#include "base/text.h"

/* An operation is that of a denial, or one of these. A note's subject is its message. */
#define EVENT_REACHED "reached"
#define EVENT_LOOKUP "lookup"
#define EVENT_NOTE "note"

/* Opening a name in this folder gives the model's notes. The front gets a socket to write them to. */
#define NOTES_FOLDER "/dev/landstrip/"

enum { LONGEST_EVENT = 32768 };

/* A packet holds these in order, each with its NUL. NULL is sent as "". */
struct event {
	const char *operation, *subject, *program, *why;
};

/* Does nothing if the socket is 0. */
void event_send(struct arena *arena, int socket, struct event event);
/*
 * A clause that names the profile which would mend the refusal, or "". Each of `mends` is a profile's
 * name, and then the endings of the hosts and folders that it is for. A dot stands before a host.
 */
const char *mending_clause(struct arena *arena, struct strings mends, const char *subject);

#endif
