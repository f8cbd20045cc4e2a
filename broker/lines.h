/* Cuts a stream of traps or answers into lines, however its bytes arrive. */
#ifndef LANDSTRIP_BROKER_LINES_H
#define LANDSTRIP_BROKER_LINES_H

#include "base/text.h"

/* Start with `{ .line.arena = arena, .longest = size }`. */
struct line_splitter {
	struct text line;
	size_t longest; /* with the newline; a longer line is dropped whole */
};

/* The line includes its newline, and a NUL follows it. */
typedef void line_handler(void *context, const char *line, size_t length);

/* Calls back with each line that these bytes complete. */
void lines_split(struct line_splitter *splitter, const char *bytes, size_t size,
		 line_handler *handle, void *context);

#endif
