/*
 * The private temp folder is closed to other users. When a process of the command becomes another
 * user, that user alone is let in, by an ACL. The supervisor's lock guards the list of them.
 */
#ifndef LANDSTRIP_SUPERVISOR_GUESTS_H
#define LANDSTRIP_SUPERVISOR_GUESTS_H

#include "broker/supervisor/supervisor.h"

/* Call it with our own identity. Where the file system has no ACLs, the folder stays closed. */
void guests_admit(const struct supervisor *view, uid_t user);

#endif
