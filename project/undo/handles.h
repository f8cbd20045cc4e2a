/*
 * Opens the objects of a history where they are now. It goes down from the root one name at a time,
 * follows no link, and checks each inode, so nothing that a command planted can lead it elsewhere.
 * The latest folders stay open, so that a step costs the same at any depth.
 * Where the user's own file or folder lacks a permission, that is lent until handles_close.
 */
#ifndef LANDSTRIP_UNDO_HANDLES_H
#define LANDSTRIP_UNDO_HANDLES_H

#include "project/journal/writer.h"
#include "project/undo/history.h"

/* Start with `HANDLES struct handles handles = { .journal = ... }`. The journal may be NULL. */
struct handles {
	struct journal *journal;
	struct arena arena;
	struct held {
		int fd;
		uint32_t mode; /* to put back, or 0 */
	} * held;
	size_t count;
};

void handles_close(struct handles *handles);
#define HANDLES __attribute__((cleanup(handles_close)))

/*
 * Gives an O_PATH descriptor that lasts until handles_close, or a negative errno. `needs`: S_I?USR.
 * ESTALE means another object, or with a journal a file that has been written since the survey.
 */
int handles_open(struct handles *handles, struct object *object, uint32_t needs);
/* The same for what one name leads to. */
int handles_open_name(struct handles *handles, struct name *name, uint32_t needs);
/* 0, or ESTALE as above. */
int handles_check(const struct handles *handles, const struct object *object, int fd);
/* An open folder keeps its space on the disk even when it has been removed. */
void handles_forget(struct object *folder);

/* Tells the journal, if there is one, that the object is about to change. */
int handles_announce(struct handles *handles, struct object *object, int fd, unsigned what);
/* The same for a name in this folder. It fills in the rest of `change`. */
int handles_announce_name(struct handles *handles, const struct name *name, int folder,
			  struct journal_change *change);

#endif
