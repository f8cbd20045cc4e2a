/*
 * A denied call waits while the host is asked. It holds nothing meanwhile: on an answer it runs
 * again from the start, and the approval counts only for the very object that was named.
 */
#ifndef LANDSTRIP_SUPERVISOR_QUERIES_H
#define LANDSTRIP_SUPERVISOR_QUERIES_H

#include "broker/supervisor/core/request.h"

void queries_init(struct locked_state *state);
bool queries_open(const struct supervisor *view);
bool queries_waiting(const struct locked_state *state);
/* False if the denial stands without a question. */
bool queries_ask(struct call_request *request);
void queries_read(struct locked_state *state);
void queries_tick(struct locked_state *state);
/* Denies all that wait, and asks no more. */
void queries_close(struct locked_state *state);
/* Asking, reading, ticking and closing can each settle queries. This gives the oldest, or NULL. */
struct call_query *queries_take_settled(struct locked_state *state);
/* Makes the request that query's call, with its answer. Finish it once it has run. */
void queries_resume(struct call_query *query, struct call_request *request);
void queries_finish(struct call_request *request);
bool queries_any_settled(const struct locked_state *state);
bool queries_unfinished(const struct locked_state *state);

#endif
