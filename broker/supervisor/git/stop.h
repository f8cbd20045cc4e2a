/*
 * A git command that changes a work tree finishes or changes nothing. Git takes a file that it
 * cannot write for a warning, or stops half way, so one refusal takes the whole command back. It is
 * then killed, because no error makes every git command fail.
 */
#ifndef LANDSTRIP_GIT_STOP_H
#define LANDSTRIP_GIT_STOP_H

#include "broker/supervisor/core/request.h"

/* Before a denial is put to a person, who may edit the file that git wrote last. */
void git_expect_query(struct call_request *request);
/* For a call that has its last result, and whose denial has been reported or withheld. */
void git_stop_if_refused(struct call_request *request, long result);

#endif
