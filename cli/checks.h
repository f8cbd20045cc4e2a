/* Runs the checks of `doctor --full`, which are the rows of checks.yaml. */
#ifndef LANDSTRIP_CHECKS_H
#define LANDSTRIP_CHECKS_H

#include "runtime/doctor.h"

struct check_result {
	const char *name;
	enum { CHECK_OK, CHECK_SKIPPED, CHECK_FAILED } outcome;
	struct strings details; /* lines, already without names */
};

/* NULL comes with a failure. */
struct checks *checks_open(struct arena *arena, const struct doctor_report *report,
			   struct failure *failure);
/* Runs this system's next check, if there is one. */
bool checks_next(struct checks *checks, struct check_result *result);
void checks_close(struct checks *checks);

/* The text without the user's home, temp folder and name. */
const char *without_names(struct arena *arena, const char *text);

#endif
