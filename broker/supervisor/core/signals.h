/*
 * Signals to the other runs of a session. Landlock keeps a command's signals inside its own run, so
 * the supervisor sends these, and lets every other call go on to Landlock. It keeps no state.
 */
#ifndef LANDSTRIP_SUPERVISOR_SIGNALS_H
#define LANDSTRIP_SUPERVISOR_SIGNALS_H

#include "base/text.h"

struct call_request;

/* The filter with these calls sent to the supervisor. Runs outside a session never trap them. */
struct bytes signals_trap(struct arena *arena, struct bytes filter);
/* They name no file and are never put to the host, so they do not go through dispatch.h. */
bool is_signal_call(const struct call_request *request);
long handle_signal(struct call_request *request);

#endif
