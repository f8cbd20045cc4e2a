/* The supervisor's event loop, a turn at a time: the first call, the host, and the clock. */
#ifndef LANDSTRIP_SUPERVISOR_EVENTS_H
#define LANDSTRIP_SUPERVISOR_EVENTS_H

#include <poll.h>

#include "broker/supervisor/core/supervisor.h"

enum { EVENTS_OTHERS = 2 };

/* In our Landlock domain, before the program starts. Sets errno when it fails. */
bool events_prepare(struct supervisor *supervisor, struct arena *lasting);
/*
 * Once the program has started, and while the descriptors that it inherited are still open. From
 * here on the calling thread holds the lock, except while it sleeps in events_wait.
 */
struct locked_state *events_begin(const struct supervisor *supervisor);
/* Looks in on waiting calls, and says whether a tick was due. `wanted` keeps ticks coming. */
bool events_tick(struct locked_state *state, bool wanted);
/*
 * Sleeps until the next tick at most, handles the supervisor's own events, and leaves the `others`
 * their revents. True if the last confined process is ending and no call ever came.
 */
bool events_wait(struct locked_state *state, struct pollfd others[EVENTS_OTHERS]);
/* Once no caller is left. False if a thread hangs in a file system, which holds up our exit too. */
bool events_can_exit_at_once(struct locked_state *state);
/* Writes the files of git that the command has drafted. False if one of them hangs. */
bool events_settle_drafts(struct locked_state *state);
/* Denies the calls that wait for the host, prints the summary, and lets go of stderr. */
/* Gives the status to end with, which is a failure if a write was refused too late to fail. */
int events_program_ended(struct locked_state *state, int status);

#endif
