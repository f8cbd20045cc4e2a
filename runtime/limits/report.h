/* The trap that names a limit. A reader that does not read never keeps a run from ending. */
#ifndef LANDSTRIP_LIMITS_REPORT_H
#define LANDSTRIP_LIMITS_REPORT_H

#include "runtime/launch.h"

enum limit { LIMIT_NONE, LIMIT_TIME, LIMIT_MEMORY, LIMIT_PROCESSES };

/* To a trap socket, without waiting. Call it before the program is killed, which closes that. */
void limit_report_early(struct arena *arena, const struct launch *launch, enum limit limit);
/* To stderr, and to any other kind of trap descriptor. */
void limit_report_late(struct arena *arena, const struct launch *launch, enum limit limit);

#endif
