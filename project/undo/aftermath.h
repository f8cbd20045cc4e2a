/* What one launch has done to the files, for its closing lines and its receipt. It runs no git. */
#ifndef LANDSTRIP_UNDO_AFTERMATH_H
#define LANDSTRIP_UNDO_AFTERMATH_H

#include "project/journal/recorder.h"
#include "project/undo/survey.h"

/* A removed file that git cannot bring back, or the outermost removed folder that held some. */
struct loss {
	const char *path;
	size_t files;
	struct strings
		undo; /* the words of the command that brings it back; none if it is not kept */
};

struct aftermath {
	struct changes changes; /* of all its steps together */
	struct loss *losses;    /* but for what a build makes again */
	size_t loss_count;
	size_t thinned; /* steps of which not all is kept */
};

/* Once the program has ended. It keeps undos out until this process ends. */
bool aftermath_read(struct arena *arena, const struct recorder *recorder, struct aftermath *out);

#endif
