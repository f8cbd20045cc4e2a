/* Looks at the disk, to fill in the present half of a history and say how the two halves differ. */
#ifndef LANDSTRIP_UNDO_SURVEY_H
#define LANDSTRIP_UNDO_SURVEY_H

#include "project/undo/history.h"

#define NOT_KEPT "was not kept, for lack of room or of leave to read it"

enum change_kind { CHANGE_NONE, CHANGE_CREATED, CHANGE_CHANGED, CHANGE_MOVED, CHANGE_REMOVED };
extern const char *const change_kind_names[];

struct change {
	enum change_kind kind;
	const char *path, *from;
	uint32_t mode;
	const char *git; /* if it stands for all that changed in a repository's folder: a summary */
};

struct conflicts {
	struct strings list;       /* a path, then the reason */
	const struct run *damaged; /* one whose saved file would be needed, or NULL */
	const char *damaged_path;
};

struct changes {
	struct change *items; /* sorted by path, with repositories last */
	size_t count;
};

/* For a patch, all that lies in a moved folder gets a name too. */
enum survey_purpose { SURVEY_FOR_LIST, SURVEY_FOR_PATCH, SURVEY_FOR_UNDO };
bool survey(struct history *history, enum survey_purpose purpose, struct failure *failure);
/* Looks at one name in this folder. Gives 0 or a negative errno. */
int survey_name(struct history *history, struct name *name, int folder);
/* Adds the remaining names of removed files. Without `all`, only of those that the runs changed. */
void other_names_find(struct history *history, bool all);

/* Whether the name must lead elsewhere again, and whether that or its object needs any undoing. */
bool name_differs(const struct name *name);
bool name_needs_undo(const struct name *name);
/* Whether an old object is gone or overwritten, and nothing is saved to make it again. */
bool object_is_lost(const struct object *object);

/* Whether it lies at or beneath one of these real paths, or there are none. */
bool name_is_among(struct arena *arena, struct name *name, struct strings paths);
/* Selects the names at or beneath these real paths, and those that they cannot go back without. */
void survey_select(struct history *history, struct strings paths);
/* Checks every saved file that the undo would use. `paths` are those of the selection. */
struct conflicts conflicts_settle(struct history *history, struct strings paths);
/* Of the selected names. A repository gets one entry, unless one of the paths lies in it. */
struct changes survey_changes(struct history *history, struct strings paths);

#endif
