/*
 * How the run left each object, by which its changes are told from anybody else's. The supervisor
 * sees every change but a write through a descriptor, so a file counts as the command's to change
 * from its opening until inotify reports its closing.
 */
#ifndef LANDSTRIP_JOURNAL_OUTCOMES_H
#define LANDSTRIP_JOURNAL_OUTCOMES_H

#include "project/journal/log.h"

void outcomes_begin(struct journal *journal);
/* Call it every few milliseconds. Its last call tells a reader when a killed run was alive. */
void outcomes_tick(struct journal *journal);
/* Call it once no process of the run is left. */
void outcomes_end(struct journal *journal);

/* Whether any process has the file at this name open for writing. */
bool file_has_writer(int folder, const char *name);

/* The rest need the journal's lock. */

/* Sets disk space aside for the entries that will be owed after one more change. */
int outcomes_reserve(struct journal *journal);
/*
 * Before a change: whether the object holds somebody else's work that has not been saved. `fresh`
 * says that the run meets it for the first time, at the name that it had before.
 */
bool outcomes_meet(struct journal *journal, const struct object_state *state, bool fresh,
		   bool destroys);
/* That work is saved now, or need not be. */
void outcomes_adopt(struct journal *journal, const struct object_state *state);
/* Between these two, a closing of the file is the supervisor's own. */
void outcomes_mute(struct journal *journal, const struct object_state *state, bool muted);

/* After a change to what is at this name, or with an empty name to `folder` itself. */
void outcomes_note(struct journal *journal, int folder, const char *name);
/* The same without a look, for a file that is known and watched. False for any other. */
bool outcomes_note_watched(struct journal *journal, const struct object_state *state);
/* The same if the command has got it open for writing. `path` is its own, or NULL. Fills in `state`. */
void outcomes_note_open(struct journal *journal, int folder, const char *name, const char *path,
			struct object_state *state);
/* The same for it and all that is in it, which has come from where nothing is recorded. */
void outcomes_note_tree(struct journal *journal, int folder, const char *name);

#endif
