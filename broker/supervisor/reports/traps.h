/* Where traps go: the trap descriptor and a terminal at once, other stderr at the end. */
#ifndef LANDSTRIP_SUPERVISOR_TRAPS_H
#define LANDSTRIP_SUPERVISOR_TRAPS_H

#include "broker/supervisor/core/request.h"

void traps_init(struct locked_state *state);
bool traps_wanted(const struct call_request *request);
void traps_report(struct call_request *request);
/* The same, but the last line for a person waits in the request, for a note to be added to it. */
void traps_report_withheld(struct call_request *request);
void traps_release(struct call_request *request);
void traps_report_namespace(struct call_request *request);
void traps_report_note(struct call_request *request, const char *code, const char *message);
/* A final refusal to reach a process outside, or something that such processes share. */
void traps_report_outside(struct call_request *request, const char *operation, const char *target,
			  const char *why);
void traps_report_blind(struct call_request *request);
/* Sends an event of the caller's to the collector, if the run has one. Each report does that. */
void traps_tell_front(struct call_request *request, const char *operation, const char *subject,
		      const char *why);
/* Answers the open of this name in NOTES_FOLDER. The front hears of it after each earlier denial. */
long traps_open_notes(struct call_request *request, const char *name);
/* Queues a line for the trap descriptor; false if the queue is full or has no reader. */
bool traps_send(struct locked_state *state, const char *line);
void traps_flush(struct locked_state *state);
bool traps_backlog(const struct locked_state *state);
bool traps_reachable(const struct locked_state *state);
/* The program has ended: prints the summary, and lets go of stderr and the trap descriptor. */
void traps_finish(struct locked_state *state, int status, bool keep_socket);

#endif
