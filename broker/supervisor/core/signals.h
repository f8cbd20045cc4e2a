/*
 * Signals to the other runs of a session. Landlock keeps a command's signals inside its own run, so
 * the supervisor sends these, and lets every other call go on to Landlock. It keeps no state.
 */
#ifndef LANDSTRIP_SUPERVISOR_SIGNALS_H
#define LANDSTRIP_SUPERVISOR_SIGNALS_H

struct call_request;

long handle_signal(struct call_request *request);

#endif
