/* What has changed beneath a folder, as a patch that `git apply` takes there. */
#ifndef LANDSTRIP_UNDO_DIFF_H
#define LANDSTRIP_UNDO_DIFF_H

#include "project/undo/history.h"

/* For a terminal, binary content is left out, and controls are spelled out. */
bool diff_print(struct history *history, const char *folder, bool for_terminal,
		struct failure *failure);

/* The body of one file's patch. */
void diff_add_hunks(struct text *out, struct bytes old, struct bytes new);
void diff_add_binary(struct text *out, struct bytes content);

#endif
