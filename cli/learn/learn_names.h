/* Tells names that a program makes up anew each time from names that it will use again. */
#ifndef LANDSTRIP_LEARN_NAMES_H
#define LANDSTRIP_LEARN_NAMES_H

#include <stdbool.h>
#include <stddef.h>

/*
 * How much of the name will be the same next time: all of it, unless a part looks random.
 * A name that was made and removed within the run needs less to look so.
 */
size_t name_stable_length(const char *name, bool fleeting);

#endif
