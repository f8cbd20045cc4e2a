/*
 * Opens the objects of a history where they are now. It goes down from the root one name at a time,
 * follows no link, and checks each inode, so nothing that a command planted can lead it elsewhere.
 * The latest folders stay open, so that a step costs the same at any depth.
 * Where the user's own file or folder lacks a permission, that is lent until the reach ends.
 */
#ifndef LANDSTRIP_UNDO_HANDLES_H
#define LANDSTRIP_UNDO_HANDLES_H

#include "project/journal/writer.h"
#include "project/undo/history.h"

/* Start with `REACH struct reach reach = { .journal = ... }`. The journal may be NULL. */
struct reach {
	struct journal *journal;
	struct arena arena;
	struct held {
		int fd;
		uint32_t mode; /* to put back, or 0 */
	} * held;
	size_t count;
};

void reach_end(struct reach *reach);
#define REACH __attribute__((cleanup(reach_end)))

/*
 * Gives an O_PATH descriptor that lasts with the reach, or a negative errno. `needs`: S_I?USR.
 * ESTALE means another object, or with a journal a file that has been written since the survey.
 */
int reach_object(struct reach *reach, struct object *object, uint32_t needs);
/* The same for what one name leads to. */
int reach_name(struct reach *reach, struct name *name, uint32_t needs);
/* 0, or ESTALE as above. */
int reach_check(const struct reach *reach, const struct object *object, int fd);
/* An open folder keeps its room on the disk even when it has been removed. */
void reach_forget(struct object *folder);

/* Tells the journal, if there is one, that the object is about to change. */
int reach_announce(struct reach *reach, struct object *object, int fd, unsigned what);
/* The same for a name in this folder. It fills in the rest of `change`. */
int reach_announce_name(struct reach *reach, const struct name *name, int folder,
			struct journal_change *change);

#endif
