/*
 * The denials that stderr gets, each once. A terminal is shown them as they come, and what it does
 * not take waits for the next line, or for the end. The owner provides the lock.
 */
#ifndef LANDSTRIP_BROKER_DENIAL_LINES_H
#define LANDSTRIP_BROKER_DENIAL_LINES_H

#include "base/text.h"

enum { MOST_DENIAL_LINES = 100 };

struct denial_line {
	const char *subject, *text; /* the text less what has been shown */
	bool only_on_failure;
};

/* Start with the first four members set. */
struct denial_lines {
	struct arena *arena;
	int screen;          /* from screen_open, or -1 */
	bool drops;          /* what the screen does not take at once, since the front sums it up */
	int64_t quiet_until; /* by host_now_ms; no line is admitted before then */
	struct denial_line *items;
	size_t count;
	/* By only_on_failure, so that a search through a hidden folder crowds out no write. */
	size_t admitted[2], left_out[2];
};

/* Whether the subject is new and under the cap, so that its line is to be added. */
bool denial_lines_admit(struct denial_lines *lines, const char *subject, bool only_on_failure);
/* Copies the line. */
void denial_lines_add(struct denial_lines *lines, struct denial_line line);
/* Moves what has not been shown to `out`. */
void denial_lines_take(struct denial_lines *lines, bool failed, struct text *out);
/* A message as a line for a person, with its control characters made visible. */
const char *denial_line_text(struct arena *arena, const char *message);

/* The user's terminal, by a descriptor of our own; -1 if stderr is none or cannot be opened. */
int screen_open(void);
/* Writes what the terminal will take without waiting, and returns the rest of the text. */
const char *screen_show(int screen, const char *text);

#endif
