/*
 * What the command makes in folders that it shares with everybody: files in /dev/shm and, under
 * allowOwnTempFiles, entries of any kind in /tmp and /var/tmp. An entry is its own while the name
 * leads to the very file that it made, and so is all that lies beneath. What this run knows is in
 * ledger.h. A temp entry stays, and temp_owners.h keeps it for the project's other runs.
 */
#ifndef LANDSTRIP_FILES_OWN_FILES_H
#define LANDSTRIP_FILES_OWN_FILES_H

#include "broker/supervisor/core/found.h"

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
/* Whether it is a temp folder, where the command may make a file without a name. */
bool own_files_takes_nameless(const struct call_request *request, const struct found *found);
/* Whether the name lies directly in a shared folder, and no rule decides it. */
bool own_files_is_entry(struct call_request *request, const struct found *found);

/*
 * Before `fd` is given this entry's name. It comes first so that another run of the project never
 * finds the entry without its record. own_files_note must follow.
 */
int own_files_announce(struct call_request *request, const char *path, int fd);
/* If `result` is 0, notes `fd` as the command's own under this entry's path, or under none. */
void own_files_note(struct call_request *request, const char *path, int fd, long result);
void own_files_note_removal(struct call_request *request, const struct found *found);
/* Records the socket that was just bound to a free name. */
void own_files_note_socket(struct call_request *request, struct found *found);

/* Renames an entry of this S_IF type to a name that must still be vacant. */
long own_files_take_name(int parent, const char *leaf, mode_t type, int to, const char *name);

/*
 * mkdir and its like give no descriptor, so what is found afterwards could be somebody else's, and
 * nothing can be announced before it exists. An entry is therefore made under a name that nobody
 * expects, which `stage` puts in found->leaf.
 * `publish` takes the call's result, and moves the entry to its name if it was staged.
 */
int own_files_stage(struct call_request *request, struct found *found);
long own_files_publish(struct call_request *request, struct found *found, long result);

/* Once the command has ended: an O_PATH descriptor of the next folder that must not stay, or -1. */
int own_files_take_lock_folder(const struct supervisor *supervisor, struct arena *arena,
			       const char **path);
/* After that. A second call does nothing. */
void own_files_finish(const struct supervisor *supervisor);

#endif
