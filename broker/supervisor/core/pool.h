/*
 * The threads that receive calls and run them. A signal can still take a call back until it has been
 * received, so whoever takes a call first sees to it that another thread waits for the next. The
 * exception is a long row of calls from one thread, which cannot make a second while it waits.
 *
 * The state lock guards the pool.
 */
#ifndef LANDSTRIP_SUPERVISOR_POOL_H
#define LANDSTRIP_SUPERVISOR_POOL_H

#include "broker/supervisor/core/supervisor.h"

/*
 * A thread must be had before the program uses up their number. Under a low limit this starts some
 * at once. Otherwise the first call or tick does, which spares a brief command the cost. Sets errno
 * when it fails.
 */
bool pool_reserve(const struct supervisor *supervisor);
/* Sets the threads to work. Left until the first call comes, since many commands make none. */
void pool_open(struct locked_state *state);
/* Wakes or starts a thread if none is receiving, or a settled query's call is to run again. */
void pool_staff(struct locked_state *state);
/* With one caller or many calls at work, a thread is added only after a tick in which none has ended. */
bool pool_wants_ticks(const struct locked_state *state);
void pool_tick(struct locked_state *state);
/* Whether a call waits to be received, while every thread that can be had is blocked in a job. */
bool pool_is_stuck(const struct locked_state *state);
bool pool_is_busy(const struct locked_state *state);

#endif
