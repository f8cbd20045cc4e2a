/* What `runs`, `changes` and `undo` print: text on a terminal, and JSON anywhere else. */
#ifndef LANDSTRIP_CLI_UNDO_LINUX_H
#define LANDSTRIP_CLI_UNDO_LINUX_H

#include "project/undo/survey.h"

struct report {
	const struct store *store;
	const char *folder; /* the current one */
	struct run **runs;  /* newest first */
	size_t run_count;
	const struct changes *changes; /* NULL for `runs` */
	const struct strings *pruned;  /* for `runs --prune` */
	bool is_undo;
	bool by_path;             /* paths were named */
	struct strings conflicts; /* a path, then the reason */
	struct strings discarded; /* paths whose versions the undo had no room to save */
	bool unfinished;          /* the undo had to leave some of the conflicts */
	const char *undo;         /* the id of the undo, if anything was done */
};

bool report_print(const struct report *report, struct failure *failure);

#endif
