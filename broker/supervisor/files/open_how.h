/* The arguments of openat2, which lie in the caller's memory. */
#ifndef LANDSTRIP_SUPERVISOR_OPEN_HOW_H
#define LANDSTRIP_SUPERVISOR_OPEN_HOW_H

#include "broker/supervisor/core/request.h"

/* Copies them once, and gives the errno that the kernel would give before it read the path. */
int open_how_read(struct call_request *request, struct open_request *how);

#endif
