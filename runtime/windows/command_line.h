/* From a program's name and arguments to the one string that Windows starts it with. */
#ifndef LANDSTRIP_WINDOWS_COMMAND_LINE_H
#define LANDSTRIP_WINDOWS_COMMAND_LINE_H

#include "base/failure.h"

struct launch_line {
	const char *application, *text;
};

/* The files that a name could mean, best first. PATH and PATHEXT are NULL when unset. */
struct strings program_candidates(struct arena *arena, const char *name, const char *path,
				  const char *pathext);

/* `shell` is cmd.exe, which runs batch files. `arguments` excludes the program's own name. */
bool command_line_make(struct arena *arena, const char *program, char *const *arguments,
		       const char *shell, struct launch_line *line, struct failure *failure);
/* One argument, as CommandLineToArgvW reads it back. */
void command_line_add(struct text *out, const char *argument);

/* fail_launch, with a better reason than the errno value has. */
bool fail_start(struct failure *failure, const char *program, int error, const char *reason);

#endif
