/*
 * A git command that changes a work tree finishes or changes nothing. Git takes a file that it
 * cannot write for a warning, or stops half way, so one refusal takes the whole command back. It is
 * then killed, because no error makes every git command fail.
 */
#ifndef LANDSTRIP_GIT_STOP_H
#define LANDSTRIP_GIT_STOP_H

#include "broker/supervisor/core/request.h"

/* For a call whose denial has been reported or has become a query. */
void git_stop_if_refused(struct call_request *request, long result);

#endif
