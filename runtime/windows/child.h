/* Starts a program suspended, and lets it go only once its token is seen to be what we asked for. */
#ifndef LANDSTRIP_WINDOWS_CHILD_H
#define LANDSTRIP_WINDOWS_CHILD_H

#include "runtime/windows/os.h"

struct windows_child {
	void *job;
	struct os_child os;
};

/* With no job and no check, for a program that is to have no sandbox. */
bool child_spawn(const struct loader *loader, const struct child_request *request,
		 struct windows_child *child);

/* Whatever these return, child_end must follow. */
bool child_prepare(const struct loader *loader, const struct child_request *request,
		   struct windows_child *child);
bool child_resume(const struct loader *loader, const struct windows_child *child);
bool child_wait(const struct loader *loader, const struct windows_child *child, uint32_t *status);
/* Kills whatever is left of the program and its descendants. */
bool child_end(const struct loader *loader, struct windows_child *child);

/* What a runner is sent: the program that it is to start under a write-restricted token. */
struct bytes runner_request_write(struct arena *arena, const struct child_request *request);
bool runner_request_read(const struct loader *loader, struct bytes bytes,
			 struct child_request *request);

#endif
