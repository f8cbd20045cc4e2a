/* Puts content that the supervisor has judged under a name, as a file that no command has open. */
#ifndef LANDSTRIP_SUPERVISOR_COPIES_H
#define LANDSTRIP_SUPERVISOR_COPIES_H

#include "broker/supervisor/core/found.h"

/* The copy's first name. A claim on the file system keeps this run's commands from it. */
#define COPY_PREFIX ".landstrip-copy-"

/* `modified` may be NULL. `flags` are for the rename. Gives 0 or a negative errno. */
int copy_install(struct call_request *request, const struct found *to, struct bytes content,
		 mode_t mode, const struct timespec *modified, int flags);

#endif
