/*
 * The private temp folder is closed to other users. When a process of the command becomes another
 * user, that user alone is let in, by an ACL. The list of them has a lock of its own.
 */
#ifndef LANDSTRIP_CORE_TEMP_ACL_H
#define LANDSTRIP_CORE_TEMP_ACL_H

#include "broker/supervisor/core/supervisor.h"

/* Call it with our own identity. Where the file system has no ACLs, the folder stays closed. */
void temp_acl_admit(const struct supervisor *view, uid_t user);

#endif
