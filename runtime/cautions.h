/* What a launch warns of: the two grants that most often undo a sandbox. */
#ifndef LANDSTRIP_RUNTIME_CAUTIONS_H
#define LANDSTRIP_RUNTIME_CAUTIONS_H

#include "base/run_options.h"
#include "policy/policy.h"

/* Prints nothing unless stderr gets text, since a program may be parsing it. */
void cautions_print(struct arena *arena, const struct policy *policy,
		    const struct run_options *options);

#endif
