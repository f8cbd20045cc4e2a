/* The supervisor's process: it starts the program, then serves it until all that is confined ends. */
#ifndef LANDSTRIP_SUPERVISED_PARENT_H
#define LANDSTRIP_SUPERVISED_PARENT_H

#include "runtime/linux/supervised/run.h"

_Noreturn void parent_run(struct run *run, int channel);

#endif
