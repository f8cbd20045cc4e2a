/* The folders that the run made, in which guardFiles guards nothing (policy/guarded.h). */
#ifndef LANDSTRIP_FILES_MADE_FOLDERS_H
#define LANDSTRIP_FILES_MADE_FOLDERS_H

#include "broker/supervisor/files/change.h"

/* Call it for each change that succeeded. */
void made_folders_note(const struct change *change);
/* Has the policy ask what the run made. Call it before the first call. */
void made_folders_watch(const struct policy *policy);

#endif
