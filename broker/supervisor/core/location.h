/* Where a descriptor's object really is, as the kernel tells it. */
#ifndef LANDSTRIP_SUPERVISOR_LOCATION_H
#define LANDSTRIP_SUPERVISOR_LOCATION_H

#include "broker/supervisor/core/request.h"

/* *path is NULL for something that is in no folder. */
int location_of(struct call_request *request, int fd, const char **path, bool *removed);
int fd_reopen(const struct supervisor *supervisor, int fd, int flags);

#endif
