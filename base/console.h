/* What both programs say for themselves: results, debug lines and their last failure. */
#ifndef LANDSTRIP_CONSOLE_H
#define LANDSTRIP_CONSOLE_H

#include "base/run_options.h"

enum { STATUS_FAILED = 1, STATUS_USAGE = 2 };

/* To stdout. */
bool console_print(const char *text, struct failure *failure);
/* One line on stderr. */
void console_warn(const char *message);
/* One line on stderr, under --debug. */
void console_debug(const struct run_options *options, const char *format, ...) PRINTF_LIKE(2, 3);
/* Reports on stderr and the trap descriptor, and returns the exit status. */
int console_report(struct arena *arena, const struct run_options *options,
		   const struct failure *failure);
/* The same for a usage error, which gains the synopsis and never goes to the trap descriptor. */
int console_report_usage(struct arena *arena, bool readable, const struct failure *failure,
			 const char *synopsis, const char *command);

#endif
