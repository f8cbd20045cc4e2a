/* The parts that the inspection commands' documents share. */
#ifndef LANDSTRIP_DOCUMENT_H
#define LANDSTRIP_DOCUMENT_H

#include "base/json.h"
#include "cli/command.h"

/* A policy as a launch from here would find it. */
struct inspection {
	struct compilation loaded;
	struct policy policy;
	const struct target *target;
	struct emission emission;
};

/* Takes --tool into account. The inspection points into itself, so it must stay where it is. */
bool inspect(const struct invocation *invocation, struct inspection *inspection,
	     struct failure *failure);

/* An object that is open for members. */
struct text document_begin(struct arena *arena);
void document_add_enforcement(struct text *out, const struct gaps *gaps);
/* Closes the object and prints it. Returns `status`, or COMMAND_FAILED. */
int document_finish(struct text *out, int status, struct failure *failure);

#endif
