/*
 * The paths that judged files name: a .git file's repository, a submodule's work tree, and the files
 * in conflict. A symlink or a folder that came to lie on one would lead git to what was never judged.
 * The files outlive the run, so the list is kept for the project in the state folder, and shared with
 * runs beside this one.
 */
#ifndef LANDSTRIP_GIT_RELIED_H
#define LANDSTRIP_GIT_RELIED_H

#include "broker/supervisor/core/request.h"

/* The second is for a thread that may have a caller's identity. */
void git_rely_on(struct arena *arena, const struct supervisor *view, const char *path);
void git_rely_for(struct call_request *request, const char *path);
/* Those at or beneath this path. */
struct strings git_relied_on(struct call_request *request, const char *path);

#endif
