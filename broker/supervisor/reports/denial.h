/* A denial as a trap, or as a line for a person. */
#ifndef LANDSTRIP_SUPERVISOR_DENIAL_H
#define LANDSTRIP_SUPERVISOR_DENIAL_H

#include "broker/supervisor/core/request.h"

/* Without a query id, this is the final trap. */
const char *denial_json(struct call_request *request, const char *query_id);
/* Why, and what the user can do. */
const char *denial_reason(struct call_request *request);
/* Read at most once, since a caller cannot be examined after the reply. */
struct trap_process denial_process(struct call_request *request);
/* The name by which a line calls the caller. */
const char *denial_program(struct call_request *request);

/* For a command that failed. `read_denied` says that we saw a denied read, and did not report it. */
const char *note_reads(struct locked_state *state, bool read_denied);
/* A line for stderr, in the form that the run asks for. It may be empty. */
const char *note_line(struct locked_state *state, const char *code, const char *message);

#endif
