/* The front end's limits, and diagnostics that start with a place. */
#ifndef LANDSTRIP_REPORT_H
#define LANDSTRIP_REPORT_H

#include "base/failure.h"

enum {
	LIMIT_FILE_BYTES = 8 << 20,
	LIMIT_ENTRIES = 100000,
	LIMIT_NESTING = 64,
	LIMIT_PATH_BYTES = 4096,
	/* Each alternative repeats its entry, so a short glob could otherwise fill the memory. */
	LIMIT_EXPANDED_BYTES = 32 << 20,
};

struct where {
	const char *name;      /* a file as the user named it, or a flag */
	uint32_t line, column; /* from 1; 0 if there is none */
};

/* Where a pass puts its results and its complaints. */
struct report {
	struct arena *arena;
	struct failure *failure;
	struct strings *warnings;
};

/* These return false. `refuse` is POLICY_PARSE_FAILED. */
#define refuse(report, ...) refuse_as(report, CODE_POLICY_PARSE_FAILED, __VA_ARGS__)
bool refuse_as(const struct report *report, enum failure_code code, struct where where,
	       const char *format, ...) PRINTF_LIKE(4, 5);
bool refuse_entries(const struct report *report, struct where where);
bool refuse_nesting(const struct report *report, struct where where);
bool refuse_nul(const struct report *report, struct where where);
bool refuse_empty(const struct report *report, struct where where);

void warn_at(const struct report *report, struct where where, const char *format, ...)
	PRINTF_LIKE(3, 4);

/* Users' text for a message: in quotes, and cut short so that the remedy after it survives. */
const char *quoted(struct arena *arena, const char *text);

/* Moves a place over UTF-8 text. LF, CRLF and CR each end a line. */
void where_advance(struct where *where, const char *from, const char *to);

#endif
