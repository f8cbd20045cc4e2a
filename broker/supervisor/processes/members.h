/*
 * Which processes a command may act on. A call that names one by number continues only if that is
 * the caller itself. Any other could end, and its number pass to a process outside, while the caller
 * waits for a processor, which it can make last. So the supervisor performs those calls.
 */
#ifndef LANDSTRIP_PROCESSES_MEMBERS_H
#define LANDSTRIP_PROCESSES_MEMBERS_H

#include "broker/supervisor/core/request.h"

/* Whether the number is that of the calling thread or of its process. */
bool member_is_caller(struct call_request *request, pid_t pid);
/*
 * The /proc folder of a process or thread of the run's or, if `in_session`, of the session's. It
 * stands for that one whoever has its number later. Otherwise -EPERM, or -ESRCH if there is none.
 */
int member_open(struct call_request *request, pid_t pid, bool in_session);
/*
 * For a call that takes only a number: takes on the caller's identity, and then checks, so that the
 * call can follow at once. A refusal is reported as `operation`.
 */
int member_check(struct call_request *request, pid_t pid, const char *operation);
/* Reports the refusal, and gives -EPERM. */
int member_refuse(struct call_request *request, pid_t pid, const char *operation);

#endif
