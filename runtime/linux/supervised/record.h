/* The journal's part in a run under --record. Without that option these do nothing. */
#ifndef LANDSTRIP_LINUX_RECORD_H
#define LANDSTRIP_LINUX_RECORD_H

#include "runtime/linux/supervised/run.h"

/* Sets run->journal if the run is to be recorded, and fails if it cannot be. */
bool record_begin(struct run *run, struct failure *failure);
/* In the supervisor: at each tick, when the program ends, and when the last process has. */
void record_alive(const struct run *run);
void record_status(const struct run *run, int status, bool alone);
void record_end(const struct run *run);
/* In the front, if the supervisor has gone without ending the journal. */
void record_cut_short(const struct run *run);

#endif
