/*
 * What the command makes in folders that it shares with everybody: files in /dev/shm and, under
 * allowOwnTempFiles, entries of any kind in /tmp and /var/tmp. An entry is its own while the name
 * leads to the very file that it made, and so is all that lies beneath. What this run knows is in
 * own_entries.h. A temp entry stays, and temp_owners.h keeps it for the project's other runs.
 */
#ifndef LANDSTRIP_FILES_OWN_FILES_H
#define LANDSTRIP_FILES_OWN_FILES_H

#include "broker/supervisor/files/change.h"

void own_files_init(struct locked_state *state);

/*
 * Whether it is the command's own, or a vacant name in a folder that is. An object that was judged
 * is left in found->object, and the call must act on that, since the name can change hands.
 */
bool own_files_is_own(struct call_request *request, struct found *found);
/* Whether this real path lies in a temp entry that is the command's own, or that it could make. */
bool own_files_could_hold(struct call_request *request, const char *path);
/* Whether it is a vacant name in a shared folder, where the command may make this S_IF type. */
bool own_files_is_free(struct call_request *request, const struct found *found, mode_t type);
/* Whether a regular file at this name is, or would be, the command's own. */
bool own_files_is_own_or_free(struct call_request *request, struct found *found);
/* Whether it is a temp folder, where the command may make a file without a name. */
bool own_files_takes_nameless(const struct call_request *request, const struct found *found);
/* Whether the name lies directly in a shared folder, and no rule decides it. */
bool own_files_is_entry(struct call_request *request, const struct found *found);

/*
 * Around the act in change_perform. For a creation, its `permit` has set at->becomes_own, and the act
 * finds another name in at->leaf. `after` takes the result of `before` or the act, and gives the call's.
 */
int own_files_before(struct change *change);
long own_files_after(struct change *change, long result);

/* In such an act: makes the entry a symlink to this descriptor of whoever follows it. */
void own_files_link_descriptor(struct call_request *request, struct found *found, int number);

/* Once the command has ended: prunes the temp owners. A second call does nothing. */
void own_files_finish(const struct supervisor *supervisor);

#endif
